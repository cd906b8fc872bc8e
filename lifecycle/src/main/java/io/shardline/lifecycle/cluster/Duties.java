package io.shardline.lifecycle.cluster;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.TableRow;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.Threads;
import io.shardline.lifecycle.job.Jobs;
import io.shardline.lifecycle.plan.Planner;
import io.shardline.lifecycle.schema.Alteration;
import io.shardline.lifecycle.schema.Follower;
import io.shardline.lifecycle.step.Create;
import io.shardline.lifecycle.step.Statistics;
import io.shardline.lifecycle.table.ManagedTable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a node does by itself, whatever the schedule says. Each duty has its own thread, so none delays another. */
public final class Duties implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Duties.class);
    private static final Duration OFTEN = Duration.ofMillis(500);

    private final Site site;
    private final List<ScheduledExecutorService> threads = new CopyOnWriteArrayList<>();
    private final Map<String, String> lastFailures = new ConcurrentHashMap<>();
    private volatile boolean closed;

    public Duties(Site site) {
        this.site = site;
    }

    /** For every process that holds leases. */
    public void startBasic(Presence presence, Jobs jobs) {
        every(site.settings().node().lease().dividedBy(5), "leases", presence::renew);
        every(OFTEN, "cancellations", jobs::heedCancellations);
    }

    /** For a node that serves. */
    public void startServing(Presence presence, Jobs jobs) {
        every(OFTEN, "help", jobs::helpOthers);
        every(
                OFTEN,
                "schema",
                () -> eachTable(
                        row -> !row.current() || row.followedVersion() < row.shapeVersion(),
                        new Follower(site)::catchUp));
        every(
                OFTEN.multipliedBy(2),
                "alterations",
                () -> eachTable(
                        row -> row.pendingChange() != null || row.followedVersion() < row.shapeVersion(), table -> {
                            if (table.row().pendingChange() != null) {
                                new Alteration(site).resume(table.id());
                            }
                            new Follower(site).finish(table.id());
                        }));
        every(OFTEN.multipliedBy(2), "servers", () -> {
            new ForeignServers(site).updateGateway();
            new Caches(site).purgeIfAsked();
            site.coordinator().run(Identity::requireSameDatabase);
            new ForeignServers(site).updateShards();
        });
        every(Duration.ofSeconds(5), "nodes", () -> {
            site.coordinator().run(JobRun::failOrphans);
            new Identity(site).require();
            presence.showInStore();
            presence.forgetDead();
        });
        every(
                Duration.ofMinutes(1),
                "guards",
                () -> eachTable(
                        TableRow::current,
                        table -> site.coordinator().get(sql -> Partitions.unsettled(sql, table.id())).stream()
                                .filter(partition -> Planner.isDueForUnguard(
                                                partition, site.clock().instant())
                                        && site.shards()
                                                .whyDown(partition.segment().onShard())
                                                .isEmpty())
                                .forEach(new Create(site)::unguard)));
        every(
                Duration.ofMinutes(1),
                "statistics",
                () -> eachTable(
                        TableRow::current,
                        table -> site.leases()
                                .take("statistics of " + table.id())
                                .ifPresent(lease -> {
                                    try (lease) {
                                        new Statistics(site).refresh(table);
                                    }
                                })));
    }

    /** Also those that are no longer configured, since their users' statements must keep working. */
    private void eachTable(Predicate<TableRow> due, Consumer<ManagedTable> work) {
        List<TableRow> rows = site.coordinator().get(TableRow::all).stream()
                .filter(row -> row.root() != 0 && due.test(row))
                .toList();
        if (!rows.isEmpty()) {
            new Identity(site).requireUnlessStoreIsDown();
        }
        rows.forEach(row -> logged(row.name(), () -> work.accept(ManagedTable.of(row))));
    }

    private void every(Duration period, String name, Runnable work) {
        ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(Threads.named(name));
        threads.add(thread);
        var unused = thread.scheduleWithFixedDelay(
                () -> logged(name, work), period.toMillis(), period.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** A failure that lasts is logged once. */
    private void logged(String subject, Runnable work) {
        String key = Thread.currentThread().getName() + subject;
        try {
            work.run();
            lastFailures.remove(key);
        } catch (RuntimeException | Error e) {
            // Even after running out of memory, since a duty that throws is never run again.
            ShardlineException failure = ShardlineException.of(e);
            if (!closed
                    && failure.kind() != ShardlineException.Kind.BUSY
                    && !failure.getMessage().equals(lastFailures.put(key, failure.getMessage()))) {
                LOG.warn("{}: {}", subject, failure.getMessage());
                LOG.debug("The cause", failure);
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        threads.forEach(ExecutorService::shutdownNow);
    }
}
