package io.shardline.lifecycle.ingest;

import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.Identity;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.ingest.read.Field;
import io.shardline.lifecycle.schema.Follower;
import io.shardline.lifecycle.table.Column;
import io.shardline.lifecycle.table.Enrolment;
import io.shardline.lifecycle.table.ManagedTable;
import io.shardline.lifecycle.table.RootGuards;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The table that rows go into, as it is when a request starts.
 *
 * @param inputs one for each of the shape's writable columns
 * @param direct whether a shard by itself does all that the root would do with a row
 */
record Target(ManagedTable table, List<Input> inputs, boolean direct) {

    /**
     * A column that takes a value.
     *
     * @param fallback SQL for the value of a row that gives none
     * @param temporal whether its text may hold a date
     */
    record Input(Column column, Field field, @Nullable String fallback, boolean temporal) {}

    /** The type is named without its modifier, since a cast would cut silently what an INSERT refuses. */
    private static final String COLUMNS = """
            SELECT attname, t.typcategory = 'A' AS is_array,
                   format_type(coalesce(nullif(coalesce(e.typbasetype, t.typbasetype), 0), e.oid, t.oid), NULL) AS base_type,
                   strpos(1.5::money::text, '1.5') > 0 AS money_has_point,
                   coalesce(e.typcategory, t.typcategory) = 'D' OR coalesce(e.typname, t.typname) ~ '^(ts|tstz|date)(multi)?range$' AS temporal,
                   'CAST(' || CASE WHEN attidentity <> ''
                                   THEN format('nextval(%L)', pg_get_serial_sequence(attrelid::regclass::text, attname))
                                   ELSE coalesce(pg_get_expr(adbin, 0), pg_get_expr(t.typdefaultbin, 0)) END
                           || ' AS ' || format_type(coalesce(nullif(t.typbasetype, 0), t.oid), -1) || ')' AS fallback
            FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
            LEFT JOIN pg_type e ON e.oid = t.typelem AND t.typcategory = 'A'
            LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
            WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
            """;

    /** Our own triggers on the root guard statements, and do nothing to rows. */
    private static final String HAS_INSERT_TRIGGER =
            "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ?::oid AND tgtype & 4 <> 0 AND tgenabled <> 'D'"
                    + " AND NOT starts_with(tgname, '" + RootGuards.TRIGGERS + "'))";

    static Target named(Site site, String name) {
        Optional<Target> known = site.coordinator().get(sql -> {
            Identity.requireSameDatabase(sql);
            return ManagedTable.named(sql, name)
                    .filter(table -> table.row().current())
                    .map(table -> of(sql, table));
        });
        return known.orElseGet(() -> {
            ManagedTable table = new Follower(site).catchUp(Enrolment.ensure(site, policyOf(site, name)));
            return site.coordinator().get(sql -> of(sql, table));
        });
    }

    static TablePolicy policyOf(Site site, String name) {
        List<TablePolicy> policies = site.settings().tables();
        return site.coordinator()
                .get(sql -> ManagedTable.policyAmong(sql, policies, name))
                .orElseThrow(() -> Kind.BAD_INPUT.error(
                        name + " is no managed table",
                        "The configuration lists "
                                + policies.stream().map(TablePolicy::name).toList()));
    }

    private static Target of(Sql sql, ManagedTable table) {
        TableRow row = table.row();
        List<Input> inputs = sql.list(
                COLUMNS,
                found -> {
                    Column column = table.shape().named(found.text("attname")).orElseThrow(table::changed);
                    return new Input(
                            column,
                            new Field(
                                    column.name(),
                                    typeOf(found.text("base_type"), found.flag("money_has_point")),
                                    found.flag("is_array")),
                            found.textOrNull("fallback"),
                            found.flag("temporal"));
                },
                row.root());
        // On shards, other types are plain text, which would take any value.
        boolean builtin = table.shape().columns().stream().allMatch(Column::builtin);
        return new Target(table, inputs, builtin && !sql.test(HAS_INSERT_TRIGGER, row.root()));
    }

    private static Field.Type typeOf(String baseType, boolean moneyHasPoint) {
        return switch (baseType) {
            case "smallint", "integer", "bigint" -> Field.Type.INTEGER;
            case "numeric", "real", "double precision" -> Field.Type.FRACTIONAL;
            // Where money has a decimal point, PostgreSQL drops its commas, and would read 12,50 as 1250.
            case "money" -> moneyHasPoint ? Field.Type.FRACTIONAL : Field.Type.OTHER;
            case "date" -> Field.Type.DATE;
            case "timestamp with time zone", "timestamp without time zone" -> Field.Type.TIMESTAMP;
            case "interval" -> Field.Type.INTERVAL;
            case "json", "jsonb" -> Field.Type.JSON;
            case "bytea" -> Field.Type.BYTEA;
            default -> Field.Type.OTHER;
        };
    }

    List<Column> columns() {
        return inputs.stream().map(Input::column).toList();
    }

    int keyIndex() {
        return columns().indexOf(table.shape().key());
    }
}
