package io.shardline.gateway.fdw;

import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.query.engine.Permits;
import io.shardline.query.postgres.ClientTransaction;
import io.shardline.query.rows.Cancellation;
import io.shardline.support.DatabaseException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Copies late rows to files for all sessions, and bounds the memory that this takes. An export that turns out to be
 * large needs one of a few further permits, so that lookups still pass. No export waits for a client, so both queues
 * always move.
 */
public final class LateExporter {
    private static final int SMALL_AT_ONCE = 8;
    private static final long SMALL_BYTES = 1 << 20;

    /** A large export holds two row groups and their encodings, which is up to a third of this. */
    private static final long HEAP_PER_LARGE = 512 << 20;

    private static final int MAX_LARGE_AT_ONCE = 8;

    private final Database coordinator;
    private final Permits running;
    private final Permits large;

    /** The coordinator's connections may be held for as long as an export takes. */
    public LateExporter(Database coordinator) {
        this.coordinator = coordinator;
        int largeAtOnce = (int)
                Math.max(1, Math.min(MAX_LARGE_AT_ONCE, Runtime.getRuntime().maxMemory() / HEAP_PER_LARGE));
        running = new Permits(SMALL_AT_ONCE + largeAtOnce);
        large = new Permits(largeAtOnce);
    }

    /** Reads in the client's mirror if it has one, and otherwise in a transaction of its own. */
    WrittenFile export(ExportRequest request, Path path, @Nullable Sql mirror, Cancellation cancellation) {
        running.await(cancellation);
        try (Growth growth = new Growth(cancellation)) {
            Sql.Work<WrittenFile> export = connection -> Exporter.export(connection, request, path, growth);
            if (mirror != null) {
                return mirror.jdbc(export);
            }
            try (ClientTransaction transaction = new ClientTransaction(coordinator, cancellation)) {
                return transaction.sql().jdbc(export);
            }
        } catch (SQLException e) {
            throw new DatabaseException(e);
        } finally {
            running.release();
        }
    }

    /** Stops an export that has outgrown the small ones until it has a permit. */
    private final class Growth implements LongConsumer, AutoCloseable {
        private final Cancellation cancellation;
        private long bytes;
        private boolean permitted;

        Growth(Cancellation cancellation) {
            this.cancellation = cancellation;
        }

        @Override
        public void accept(long more) {
            cancellation.check();
            bytes += more;
            if (bytes > SMALL_BYTES && !permitted) {
                large.await(cancellation);
                permitted = true;
            }
        }

        @Override
        public void close() {
            if (permitted) {
                large.release();
            }
        }
    }
}
