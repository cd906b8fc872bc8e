package io.shardline.table;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.Json;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Reads a table's shape from PostgreSQL, and records it. */
public final class ShapeRecorder {
    private static final String COPY = "pg_temp.shardline_shape";

    private ShapeRecorder() {}

    /**
     * The shape that a root with these columns and checks, and a template with these indexes and first defaults, has.
     *
     * @param known finds the column that a field was before
     */
    public static Shape read(
            Sql transaction,
            int tableId,
            String root,
            String template,
            Shape before,
            Function<RelationDefinition.Field, Optional<Column>> known) {
        RelationDefinition local = RelationDefinition.of(transaction, root);
        RelationDefinition recorded = RelationDefinition.of(transaction, template);
        List<Column> columns = new ArrayList<>();
        for (RelationDefinition.Field field : local.fields()) {
            Optional<Column> old = known.apply(field);
            int id = old.map(Column::id).orElseGet(() -> (int) transaction.number(
                    "UPDATE shardline.managed_table SET last_column_id = last_column_id + 1 WHERE id = ? RETURNING last_column_id",
                    tableId));
            columns.add(new Column(
                    id,
                    field.name(),
                    field.attnum(),
                    old.map(Column::remoteName).orElse(Column.remoteName(field.name(), id)),
                    field.type(),
                    field.builtin(),
                    field.collation(),
                    field.generation(),
                    old.isPresent()
                            ? old.get().missing()
                            : recorded.field(field.name()).orElseThrow().missing()));
        }
        RelationDefinition remote = transaction.rehearse(sql -> remoteOf(sql, template, local, columns));
        Shape shape = new Shape(
                before.keyType(),
                before.keyId(),
                columns,
                remote,
                List.of(),
                ValueSpelling.read(
                        transaction, root, columns, holdsText(transaction, tableId) ? before.spellings() : List.of()));
        Set<Shape.Rule> proven = new HashSet<>(before.rules());
        proven.removeAll(before.unproven());
        // Stored rows read a new column as its first default, so they cannot break its NOT NULL.
        columns.stream()
                .filter(column -> before.column(column.id()).isEmpty() && column.missing() != null)
                .forEach(column -> proven.add(new Shape.Rule(column.id(), "")));
        // A check that was replaced under the same name is a new one.
        proven.removeIf(rule -> remote.checks().stream()
                .anyMatch(check -> check.name().equals(rule.check())
                        && !before.remote().checks().contains(check)));
        return shape.with(
                remote,
                shape.rules().stream().filter(rule -> !proven.contains(rule)).toList());
    }

    /** Records the root's present shape as a new version. The caller has locked the root and the catalog row. */
    public static ManagedTable record(
            Sql transaction, ManagedTable table, Function<RelationDefinition.Field, Optional<Column>> known) {
        // First, so that an index which appears meanwhile leaves the fingerprint behind and is noticed.
        transaction.execute("""
                UPDATE shardline.managed_table m SET last_name = t.name, fingerprint = shardline.fingerprint(t.root, t.template)
                FROM shardline.rooted_table t WHERE t.id = m.id AND m.id = ?
                """, table.id());
        return save(
                transaction,
                table,
                read(transaction, table.id(), table.name(), table.template(), table.shape(), known));
    }

    /** Within one database, a column keeps its attnum through renames, and no other column gets it. */
    public static Function<RelationDefinition.Field, Optional<Column>> byAttnum(Shape shape) {
        return field -> shape.columns().stream()
                .filter(column -> column.attnum() == field.attnum())
                .findFirst();
    }

    public static ManagedTable save(Sql transaction, ManagedTable table, Shape shape) {
        transaction.execute(
                "UPDATE shardline.managed_table SET shape = ?, shape_version = shape_version + 1 WHERE id = ?",
                Json.write(shape),
                table.id());
        return ManagedTable.byId(transaction, table.id());
    }

    /** Notes that all of this version's rules hold. That changes no table, so the version stays. */
    public static void proven(Sql sql, ManagedTable table) {
        sql.execute(
                "UPDATE shardline.managed_table SET shape = ? WHERE id = ? AND shape_version = ?",
                Json.write(table.shape().with(table.shape().remote(), List.of())),
                table.id(),
                table.row().shapeVersion());
    }

    private static boolean holdsText(Sql sql, int tableId) {
        return sql.test(
                "SELECT EXISTS (SELECT FROM shardline.segment WHERE table_id = ? AND shard IS DISTINCT FROM ?)",
                tableId,
                Segment.LOCAL);
    }

    /** Lets PostgreSQL itself rewrite checks, indexes and generation expressions, by renaming a copy's columns. */
    private static RelationDefinition remoteOf(
            Sql sql, String template, RelationDefinition local, List<Column> columns) {
        TemplatePartition.copy(sql, template, COPY);
        // Longest first, so that no new name meets an old one.
        columns.stream()
                .sorted(Comparator.comparingInt(
                        (Column column) -> -column.name().length()))
                .forEach(column -> sql.execute("ALTER TABLE %s RENAME %s TO %s"
                        .formatted(COPY, ident(column.name()), ident(column.remoteName()))));
        columns.stream()
                .filter(column -> !column.builtin() && column.generation() == Column.Generation.NONE)
                .forEach(column -> tryAsText(sql, column));
        RelationDefinition copy = RelationDefinition.of(sql, COPY);
        return new RelationDefinition(
                columns.stream()
                        .map(column -> copy.field(column.remoteName())
                                .orElseThrow()
                                .with(local.field(column.name()).orElseThrow().notNull(), column.missing()))
                        .toList(),
                copy.checks().stream()
                        .flatMap(check -> local.checks().stream()
                                .filter(own -> own.name().equals(check.name()))
                                .map(own -> new RelationDefinition.Check(check.name(), check.sql(), own.valid())))
                        .toList(),
                copy.indexes());
    }

    /** Shards need not have the user's own types, unless a check, a key or an expression relies on one. */
    private static void tryAsText(Sql sql, Column column) {
        boolean reliedOn = sql.test("""
                SELECT true FROM pg_depend d JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
                LEFT JOIN pg_index i ON d.classid = 'pg_class'::regclass AND i.indexrelid = d.objid
                LEFT JOIN pg_constraint c ON d.classid = 'pg_constraint'::regclass AND c.oid = d.objid
                WHERE d.refclassid = 'pg_class'::regclass AND a.attrelid = ?::regclass AND a.attname = ?
                  AND (d.classid = 'pg_attrdef'::regclass OR c.contype <> 'n' OR i.indisunique
                       OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL OR pg_get_indexdef(i.indexrelid) !~ ' USING btree ')
                """, COPY, column.remoteName());
        if (!reliedOn) {
            sql.execute("ALTER TABLE %s ALTER %s TYPE text".formatted(COPY, ident(column.remoteName())));
        }
    }
}
