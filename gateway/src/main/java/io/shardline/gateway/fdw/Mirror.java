package io.shardline.gateway.fdw;

import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.query.postgres.ClientTransaction;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.sql.QueryException;
import io.shardline.support.DatabaseException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A transaction on the coordinator that mirrors a client's, savepoints included. It opens once the client writes. A
 * SERIALIZABLE client also reads late rows there, so that PostgreSQL sees its conflicts with others.
 */
final class Mirror implements AutoCloseable {
    private final Database coordinator;
    private final Cancellation cancellation;
    private final boolean serializable;
    private final FdwClient client;
    private final List<String> savepoints = new ArrayList<>();
    private @Nullable ClientTransaction transaction;

    Mirror(Database coordinator, Cancellation cancellation, boolean serializable, FdwClient client) {
        this.coordinator = coordinator;
        this.cancellation = cancellation;
        this.serializable = serializable;
        this.client = client;
    }

    boolean isSerializable() {
        return serializable;
    }

    @Nullable
    Sql ifOpen() {
        return transaction == null ? null : transaction.sql();
    }

    Sql open() {
        if (transaction == null) {
            try {
                transaction = new ClientTransaction(coordinator, cancellation);
            } catch (SQLException e) {
                throw new DatabaseException(e);
            }
            // The deadlock detector learns from this name whom the mirror works for.
            transaction.sql().execute("SET LOCAL application_name = " + literal(client.name()));
            if (serializable) {
                transaction.sql().execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
            }
            for (int level = 0; level < savepoints.size(); level++) {
                repeat("SAVEPOINT", level);
            }
        }
        return transaction.sql();
    }

    /** Its snapshot, as pg_snapshot text. That of a SERIALIZABLE one never changes. */
    String version() {
        return open().text("SELECT pg_current_snapshot()");
    }

    int savepoints() {
        return savepoints.size();
    }

    void savepoint(String name) {
        repeat("SAVEPOINT", savepoints.size());
        savepoints.add(name);
    }

    /** Returns how many savepoints lie outside the named one. */
    int release(String name) {
        int level = level(name);
        repeat("RELEASE", level);
        savepoints.subList(level, savepoints.size()).clear();
        return level;
    }

    /** Returns how many savepoints lie outside the named one. */
    int rollbackTo(String name) {
        int level = level(name);
        repeat("ROLLBACK TO", level);
        savepoints.subList(level + 1, savepoints.size()).clear();
        return level;
    }

    void commit() throws SQLException {
        if (transaction != null) {
            transaction.commit();
        }
    }

    @Override
    public void close() {
        if (transaction != null) {
            transaction.close();
        }
    }

    private int level(String name) {
        int level = savepoints.lastIndexOf(name);
        if (level < 0) {
            throw new QueryException(QueryException.UNDEFINED_SAVEPOINT, "savepoint \"" + name + "\" does not exist");
        }
        return level;
    }

    private void repeat(String verb, int level) {
        if (transaction != null) {
            transaction.sql().execute(verb + " s" + level);
        }
    }
}
