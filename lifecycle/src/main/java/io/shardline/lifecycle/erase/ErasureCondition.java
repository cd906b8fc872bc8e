package io.shardline.lifecycle.erase;

import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.rewrite.RowStaging;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;

/**
 * Checks a user's condition. An erasure judges one partition after another, and archived rows in a temporary copy, so
 * the condition must give the same answer for a row wherever and whenever it is asked.
 */
record ErasureCondition(ManagedTable table, String where) {
    private static final String UNDEFINED_COLUMN = "42703";
    private static final String QUERY = "shardline_condition";

    void check(Sql session) {
        Sql.requireOneStatement("SELECT " + where, "The condition");
        try {
            session.rehearse(this::checkOnRoot);
            session.rehearse(this::checkOnBareRows);
        } catch (DatabaseException e) {
            throw e.kind() != Kind.FAILED
                    ? e
                    : new ShardlineException(
                            Kind.BAD_INPUT,
                            "The condition is not valid: " + e.reason(),
                            "Write it as in a WHERE clause on " + table.name() + ", with no schema before a column",
                            e);
        }
    }

    /** As a whole WHERE clause, so that a stray parenthesis cannot reach beyond the range. */
    private boolean checkOnRoot(Sql transaction) {
        transaction.useRolePath();
        // No row is read here, so row-level security on the root need not fail the check.
        transaction.execute("SET LOCAL row_security = on");
        transaction.execute(
                "PREPARE %1$s AS SELECT FROM %2$s WHERE %3$s\n; DEALLOCATE %1$s".formatted(QUERY, table.name(), where));
        return true;
    }

    /** Plans the condition on rows of the table's type, which have no system columns and take no lock on the table. */
    private boolean checkOnBareRows(Sql transaction) {
        String alias = RowStaging.aliasOf(transaction, table);
        transaction.useRolePath();
        // PostgreSQL folds a WITH query into its parent unless it calls a volatile function.
        if (plan(transaction, alias).contains("\"CTE " + QUERY + "\"")) {
            throw Kind.REFUSED.error(
                    "The condition calls a volatile function, so it could erase other rows than it shows",
                    "Name the rows by their values, or declare the function STABLE if it is");
        }
        if (transaction.test(
                "SELECT true FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND relation = ?::pg_catalog.oid",
                table.row().root())) {
            throw Kind.REFUSED.error(
                    "The condition reads " + table.name() + " itself, so its answer would change as rows are erased",
                    "Put what its subquery finds in another table first, and refer to that");
        }
        return true;
    }

    private String plan(Sql transaction, String alias) {
        try {
            return transaction.text("""
                    EXPLAIN (FORMAT JSON) WITH %1$s AS (SELECT FROM pg_catalog.unnest(NULL::%2$s[]) AS %3$s WHERE (%4$s
                    )) SELECT FROM %1$s
                    """.formatted(QUERY, table.name(), alias, where));
        } catch (DatabaseException e) {
            if (!e.sqlState().equals(UNDEFINED_COLUMN)) {
                throw e;
            }
            throw Kind.REFUSED.error(
                    "The condition uses a system column, such as ctid, which names another row in each partition and copy",
                    "Name the rows by the table's own columns");
        }
    }
}
