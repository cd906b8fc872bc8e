package io.shardline.lifecycle.rewrite;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.table.layout.ForeignTables;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Proves that the coordinator can read the archive, by the same route that queries take. */
public final class GatewayProbe {
    /** The file itself has been verified, so in a backlog one probe of the route speaks for the swaps of the next moments. */
    private static final Duration VALID_FOR = Duration.ofSeconds(2);

    private final Database coordinator;
    private final Cache<Long, Boolean> provedRuns =
            Caffeine.newBuilder().expireAfterWrite(VALID_FOR).build();

    public GatewayProbe(Database coordinator) {
        this.coordinator = coordinator;
    }

    /** Reads a new file, before a swap makes queries depend on it. */
    void read(Segment file, long runId) {
        if (provedRuns.getIfPresent(runId) != null) {
            return;
        }
        long rows = count(new ArchiveRun.Staged(file.tableId(), file.id()));
        if (rows != file.rows()) {
            throw Kind.DAMAGED.error(
                    "The gateway gave %d rows for %s, which has %d".formatted(rows, file.name(), file.rows()),
                    "Nothing was swapped");
        }
        provedRuns.put(runId, true);
    }

    /** Throws unless the coordinator gets through to a gateway and logs in. */
    public void reach() {
        try {
            count(new ArchiveRun.Staged(0, 0));
        } catch (ShardlineException e) {
            // No table has the id 0, and only a gateway answers that with this SQLSTATE.
            if (!(e.getCause() instanceof DatabaseException cause
                    && cause.sqlState().equals(Kind.REFUSED.sqlState))) {
                throw e;
            }
        }
    }

    private long count(ArchiveRun run) {
        String probe = ManagedTable.DATA + ".probe_"
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        try {
            return coordinator.get(session -> session.rehearse(sql -> {
                sql.execute("SET LOCAL statement_timeout = '60s'; CREATE FOREIGN TABLE %s () %s"
                        .formatted(probe, ForeignTables.on(run)));
                return sql.number("SELECT count(*) FROM " + probe);
            }));
        } catch (DatabaseException e) {
            throw new ShardlineException(
                    Kind.UNAVAILABLE,
                    "The coordinator cannot read the archive: " + e.reason(),
                    "Check that shardline serve runs, and that the coordinator reaches gateway.advertised-host at gateway.port",
                    e);
        }
    }
}
