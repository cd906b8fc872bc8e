package io.shardline.lifecycle.fork;

import io.shardline.catalog.ForkLineage;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import java.util.List;

/** The copy has rows and files that are newer than the dump, so its counters must move past the numbers in them. */
record SequenceAdvancer(Sql staging, ForkSource production) {
    void advance(ManagedTable table) {
        Database theirs = production.coordinator();
        ManagedTable source = production.counterpartOf(table);
        ForkLineage.reserveColumnIds(staging, table.id(), theirs.get(sql -> ForkLineage.lastColumnId(sql, table.id())));
        ForkLineage.reserveSegmentIds(staging, table.id());
        for (Column column : table.shape().columns()) {
            List<String> ours = sequencesOf(staging, table, column);
            source.shape().column(column.id()).ifPresent(same -> {
                List<String> originals = theirs.get(sql -> sequencesOf(sql, source, same));
                for (int i = 0; i < Math.min(ours.size(), originals.size()); i++) {
                    catchUp(ours.get(i), originals.get(i));
                }
            });
        }
    }

    private void catchUp(String sequence, String original) {
        production
                .coordinator()
                .get(sql -> sql.first(
                        "SELECT last_value FROM " + original + " WHERE is_called", row -> row.number("last_value")))
                .ifPresent(last -> staging.execute("SELECT setval(?::regclass, ?)", sequence, last));
    }

    /** Those that the column's default calls, and that of an identity column. */
    private static List<String> sequencesOf(Sql sql, ManagedTable table, Column column) {
        return sql.texts("""
                WITH col AS (SELECT ?::oid AS root, ?::integer AS num)
                SELECT seqrelid::regclass::text AS name FROM pg_sequence WHERE seqrelid IN (
                    SELECT refobjid FROM col JOIN pg_attrdef d ON (adrelid, adnum) = (root, num)
                    JOIN pg_depend ON (classid, objid, refclassid) = (d.tableoid, d.oid, 'pg_class'::regclass)
                    UNION ALL
                    SELECT objid FROM col JOIN pg_depend ON (refobjid, refobjsubid) = (root, num)
                    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i')
                ORDER BY 1
                """, table.row().root(), column.attnum());
    }
}
