package io.shardline.table;

import static java.util.stream.Collectors.toMap;

import io.shardline.archiver.type.PgType;
import io.shardline.archiver.type.TypeName;
import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a column of the user's own type holds, once its domains are taken away. */
public sealed interface UnderlyingType {
    /**
     * A built-in type, as which files and queries treat the column.
     *
     * @param collation qualified and quoted, or null where it is that type's own
     */
    record Builtin(String type, @Nullable String collation) implements UnderlyingType {
        public String collateClause() {
            return collation == null ? "" : " COLLATE " + collation;
        }
    }

    /**
     * An enum, or an array of one.
     *
     * @param bare whether the column has the enum itself as its type
     * @param labels in the enum's order
     */
    record Enumeration(long oid, boolean array, boolean bare, List<String> labels) implements UnderlyingType {}

    /** By attnum. Columns of any other type are left out, and are kept as the text that they have. */
    static Map<Integer, UnderlyingType> of(Sql sql, String relation) {
        return sql.list("""
                        WITH RECURSIVE chain (attnum, type, modifier, arrays) AS (
                            SELECT attnum, atttypid, atttypmod, 0 FROM pg_attribute
                            WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped AND atttypid >= 10000
                            UNION ALL
                            SELECT attnum, greatest(typbasetype, CASE WHEN typtype <> 'd' THEN typelem END), typtypmod,
                                   arrays + (typtype <> 'd')::integer
                            FROM chain JOIN pg_type t ON t.oid = type
                            WHERE type >= 10000 AND (typtype = 'd' OR typsubscript = 'array_subscript_handler'::regproc))
                        SELECT attnum, type, format_type(type, modifier) AS name, typtype = 'e' AS is_enum,
                               arrays = 1 AS is_array, atttypid = type AS bare,
                               CASE WHEN attcollation <> typcollation THEN attcollation::regcollation::text END AS collation,
                               ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder) AS labels
                        FROM chain JOIN pg_type t ON t.oid = type JOIN pg_attribute USING (attnum)
                        WHERE attrelid = ?::regclass AND CASE typtype WHEN 'e' THEN arrays <= 1 ELSE type < 10000 AND arrays = 0 END
                        """, row -> Map.entry(row.integer("attnum"), read(row)), relation, relation).stream()
                .filter(column -> !(column.getValue() instanceof Builtin base) || readsAlikeEverywhere(base))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private static UnderlyingType read(Row row) throws SQLException {
        return row.flag("is_enum")
                ? new Enumeration(row.number("type"), row.flag("is_array"), row.flag("bare"), List.of((String[])
                        row.result().getArray("labels").getArray()))
                : new Builtin(row.text("name"), row.textOrNull("collation"));
    }

    /** A shard holds the value as text and casts it. For money and regclass, among others, that depends on the server. */
    private static boolean readsAlikeEverywhere(Builtin base) {
        PgType type = TypeName.parse(base.type()).base();
        return type != PgType.OTHER && type != PgType.MONEY && type != PgType.NAME;
    }
}
