package io.shardline.lifecycle.rewrite;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.function.LongConsumer;

/** Holds a file's rows in a temporary table, so that PostgreSQL alone judges a condition on them. */
public final class RowStaging {
    static final String TABLE = "pg_temp.shardline_rewrite";

    private final Database coordinator;
    private final RowCopier rows;

    public RowStaging(Database coordinator, RowCopier rows) {
        this.coordinator = coordinator;
        this.rows = rows;
    }

    /** The name by which a user's condition may refer to the table, whatever relation holds the rows. */
    public static String aliasOf(Sql sql, ManagedTable table) {
        return sql.text(
                "SELECT pg_catalog.quote_ident(relname) FROM pg_catalog.pg_class WHERE oid = ?::pg_catalog.oid",
                table.row().root());
    }

    /** How many rows an erasure would take from a partition's file and late rows. Changes nothing. */
    public long count(ManagedTable table, Partition partition, String where, Runnable checkCancelled) {
        try (Sql session = coordinator.connect()) {
            return session.rehearse(sql -> {
                load(sql, table, partition, bytes -> checkCancelled.run());
                return erase(sql, table, where);
            });
        }
    }

    /** Returns how many of the rows were late ones. */
    long load(Sql transaction, ManagedTable table, Partition partition, LongConsumer onBytes) {
        List<Column> columns = table.shape().stored();
        transaction.execute(columns.stream()
                .map(column -> ident(column.name()) + " " + column.type()
                        + (column.collation() == null ? "" : " COLLATE " + column.collation()))
                .collect(joining(", ", "CREATE TABLE " + TABLE + " (", ")")));
        return rows.load(transaction, table, partition, columns, TABLE, onBytes);
    }

    long erase(Sql transaction, ManagedTable table, String where) {
        String alias = aliasOf(transaction, table);
        transaction.useRolePath();
        long erased = transaction.execute("DELETE FROM %s AS %s WHERE (%s\n)".formatted(TABLE, alias, where));
        transaction.execute("SET LOCAL search_path = pg_catalog");
        return erased;
    }
}
