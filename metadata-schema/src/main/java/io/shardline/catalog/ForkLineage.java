package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;
import java.util.Optional;

/** What a fork asks of two catalogs that were once one, and the ids that it keeps them from using twice. */
public final class ForkLineage {
    private ForkLineage() {}

    /** The installation id, in a catalog of any version. */
    public static String installationOf(Sql sql) {
        return sql.text("SELECT id FROM shardline.installation");
    }

    /** Why the database may not be the original, in a catalog of any version. */
    public static Optional<String> doubt(Sql sql) {
        String query = sql.test("SELECT to_regproc('shardline.doubt') IS NOT NULL")
                ? "SELECT doubt FROM shardline.doubt() WHERE doubt IS NOT NULL"
                : "SELECT 'It is a copy' AS doubt FROM shardline.installation WHERE cut_off OR identity <> shardline.identity()";
        return sql.first(query, row -> row.text("doubt"));
    }

    /** The texts that shards and files may hold for a column of the user's own type, such as an enum's labels. */
    public static List<String> spellings(Sql sql, long root, int attnum) {
        return sql.texts("SELECT spelling FROM shardline.spellings(?::oid) WHERE attnum = ?", root, attnum);
    }

    public static long lastColumnId(Sql sql, int tableId) {
        return sql.number("SELECT last_column_id FROM shardline.managed_table WHERE id = ?", tableId);
    }

    /** A new column with an id that a copied file has would read that file's values. */
    public static void reserveColumnIds(Sql sql, int tableId, long last) {
        sql.execute(
                "UPDATE shardline.managed_table SET last_column_id = greatest(last_column_id, ?) WHERE id = ?",
                last,
                tableId);
    }

    /** Recovery takes the file with the highest segment id for the newest, and a copied file keeps the id that it had. */
    public static void reserveSegmentIds(Sql sql, int tableId) {
        sql.execute("""
                SELECT setval(s, greatest(nextval(s), (
                    SELECT max((file_info::json ->> 'segmentId')::bigint) FROM shardline.segment WHERE table_id = ?)))
                FROM pg_get_serial_sequence('shardline.segment', 'id') s
                """, tableId);
    }
}
