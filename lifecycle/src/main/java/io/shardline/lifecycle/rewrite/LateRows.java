package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Partition;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;

/** The rows that were inserted into a partition's range after it was archived. They wait on the coordinator. */
public final class LateRows {
    private LateRows() {}

    public static long delete(Sql transaction, ManagedTable table, Partition partition) {
        return transaction.execute("DELETE" + from(table, partition));
    }

    static long count(Sql sql, ManagedTable table, Partition partition) {
        return sql.number("SELECT count(*)" + from(table, partition));
    }

    static boolean exist(Sql sql, ManagedTable table, Partition partition) {
        return sql.test("SELECT EXISTS (SELECT" + from(table, partition) + ")");
    }

    /** The FROM and WHERE clauses that select them. */
    static String from(ManagedTable table, Partition partition) {
        return " FROM " + table.lateTable() + " WHERE " + table.withinRemote(partition.range());
    }
}
