package io.shardline.gateway.fdw;

import io.shardline.catalog.sql.Sql;
import io.shardline.query.rows.Cancellation;
import java.sql.SQLException;

/** A client's transaction: what it has read, and its mirror on the coordinator. */
final class FdwTransaction implements AutoCloseable {
    private final StatementLog log = new StatementLog();
    private final Mirror mirror;
    private final LateFiles lateFiles;
    private final RunReader runs;

    FdwTransaction(SessionServices services, Cancellation cancellation, boolean serializable, FdwClient client) {
        mirror = new Mirror(services.writers(), cancellation, serializable, client);
        lateFiles = new LateFiles(services.lateExporter(), services.scratch(), cancellation);
        runs = new RunReader(services, mirror, lateFiles, client);
    }

    StatementLog log() {
        return log;
    }

    RunReader runs() {
        return runs;
    }

    /** The transaction on the coordinator in which late rows are written. */
    Sql writer() {
        lateFiles.invalidate();
        return mirror.open();
    }

    int savepoints() {
        return mirror.savepoints();
    }

    void savepoint(String name) {
        mirror.savepoint(name);
    }

    /** Returns how many savepoints lie outside the named one. */
    int release(String name) {
        return mirror.release(name);
    }

    /** Returns how many savepoints lie outside the named one. */
    int rollbackTo(String name) {
        if (mirror.ifOpen() != null) {
            lateFiles.invalidate();
        }
        return mirror.rollbackTo(name);
    }

    /** Whether a COMMIT is the next thing to end this transaction, and would neither store anything nor fail. */
    boolean isSureToCommit() {
        return mirror.savepoints() == 0 && mirror.ifOpen() == null;
    }

    void commit() throws SQLException {
        mirror.commit();
    }

    @Override
    public void close() {
        try (lateFiles) {
            mirror.close();
        }
    }
}
