package io.shardline.lifecycle.cluster;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TableRow;
import io.shardline.lifecycle.Chores;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.Jobs;
import io.shardline.lifecycle.plan.Planner;
import io.shardline.lifecycle.schema.Alteration;
import io.shardline.lifecycle.schema.Follower;
import io.shardline.lifecycle.schema.GuardRepair;
import io.shardline.lifecycle.step.Create;
import io.shardline.lifecycle.step.Statistics;
import io.shardline.lifecycle.table.ManagedTable;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** What a node does by itself, whatever the schedule says. */
public final class Duties implements AutoCloseable {
    private static final Duration OFTEN = Duration.ofMillis(500);

    private final Site site;
    private final Chores chores = new Chores();

    public Duties(Site site) {
        this.site = site;
    }

    /** For every process that holds leases. */
    public void startBasic(Presence presence, Jobs jobs) {
        chores.every(site.settings().node().lease().dividedBy(5), "leases", presence::renew);
        chores.every(OFTEN, "cancellations", jobs::heedCancellations);
    }

    /** For a node that serves. */
    public void startServing(Presence presence, Jobs jobs) {
        Succession succession = new Succession(site, presence);
        succession.noteUrl();
        chores.nowAndEvery(OFTEN.dividedBy(2), "succession", succession::attend);
        chores.every(Challenge.POLL, "challenges", succession::defend);
        chores.every(OFTEN.multipliedBy(2), "store", presence::showInStore);
        chores.every(OFTEN, "help", () -> {
            if (presence.writesToStore()) {
                jobs.helpOthers();
            }
        });
        chores.every(
                OFTEN, "schema", () -> eachTable(row -> !row.current() || row.isBehind(), new Follower(site)::catchUp));
        chores.every(
                OFTEN.multipliedBy(2),
                "alterations",
                () -> eachTable(row -> row.pendingChange() != null || row.isBehind(), table -> {
                    if (table.row().pendingChange() != null) {
                        new Alteration(site).resume(table.id());
                    }
                    new Follower(site).finish(table.id());
                }));
        chores.every(OFTEN.multipliedBy(2), "servers", () -> {
            new ForeignServers(site).updateGateway();
            new Caches(site).purgeIfAsked();
            site.coordinator().run(Identity::requireSameDatabase);
            new ForeignServers(site).updateShards();
        });
        chores.every(Duration.ofSeconds(5), "nodes", () -> {
            site.coordinator().run(JobRun::failOrphans);
            succession.refuseIfSuperseded();
            new Identity(site).require();
            new Identity(site).updateWitness();
            presence.forgetDead();
        });
        chores.nowAndEvery(Duration.ofMinutes(1), "guard repair", this::repairGuards);
        chores.every(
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
        chores.every(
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

    /** Gives each root the triggers that an upgrade or a restore has left it without. */
    public void repairGuards() {
        eachTable(TableRow::current, new GuardRepair(site)::run);
    }

    /** Also those that are no longer configured, since their users' statements must keep working. */
    private void eachTable(Predicate<TableRow> due, Consumer<ManagedTable> work) {
        List<TableRow> rows = site.coordinator().get(TableRow::all).stream()
                .filter(row -> row.root() != 0 && due.test(row))
                .toList();
        if (!rows.isEmpty()) {
            new Identity(site).requireUnlessStoreIsDown();
        }
        rows.forEach(row -> chores.logged(row.name(), () -> work.accept(ManagedTable.of(row))));
    }

    @Override
    public void close() {
        chores.close();
    }
}
