package io.shardline.lifecycle.node;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TableRow;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.analyze.StatisticsRefresher;
import io.shardline.lifecycle.cluster.CachePurger;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.cluster.FailoverConfirmer;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.cluster.StoreChallenge;
import io.shardline.lifecycle.job.JobRunner;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.schema.GuardRepair;
import io.shardline.lifecycle.schema.SchemaChanger;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.PeriodicTasks;
import io.shardline.table.ManagedTable;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** What a node does by itself, whatever the schedule says. */
public final class NodeMaintenance implements AutoCloseable {
    private static final Duration OFTEN = Duration.ofMillis(500);

    private final Site site;
    private final PeriodicTasks chores = new PeriodicTasks();

    public NodeMaintenance(Site site) {
        this.site = site;
    }

    /** For every process that holds leases. */
    public void startBasic(NodeRegistration presence, JobRunner jobs) {
        chores.every(site.settings().node().lease().dividedBy(5), "leases", presence::renew);
        chores.every(OFTEN, "cancellations", jobs::heedCancellations);
    }

    /** For a node that serves. */
    public void startServing(NodeRegistration presence, JobRunner jobs) {
        FailoverConfirmer succession = new FailoverConfirmer(site, presence);
        succession.noteUrl();
        chores.nowAndEvery(OFTEN.dividedBy(2), "succession", succession::attend);
        chores.every(StoreChallenge.POLL, "challenges", succession::defend);
        chores.every(OFTEN.multipliedBy(2), "store", presence::showInStore);
        chores.every(OFTEN, "help", () -> {
            if (presence.writesToStore()) {
                jobs.helpOthers();
            }
        });
        chores.every(
                OFTEN,
                "schema",
                () -> eachTable(row -> !row.current() || row.isBehind(), new SchemaFollower(site)::catchUp));
        chores.every(
                OFTEN.multipliedBy(2),
                "alterations",
                () -> eachTable(row -> row.pendingChange() != null || row.isBehind(), table -> {
                    if (table.row().pendingChange() != null) {
                        new SchemaChanger(site).resume(table.id());
                    }
                    new SchemaFollower(site).finish(table.id());
                }));
        chores.every(OFTEN.multipliedBy(2), "servers", () -> {
            new ForeignServers(site).updateGateway();
            new CachePurger(site).purgeIfAsked();
            site.coordinator().run(CoordinatorIdentity::requireSameDatabase);
            new ForeignServers(site).updateShards();
        });
        chores.every(Duration.ofSeconds(5), "nodes", () -> {
            site.coordinator().run(JobRun::failOrphans);
            succession.refuseIfSuperseded();
            new CoordinatorIdentity(site).require();
            new CoordinatorIdentity(site).updateWitness();
            presence.forgetDead();
        });
        chores.every(Duration.ofMinutes(1), "retired pools", site.shards()::closeRetired);
        chores.nowAndEvery(Duration.ofMinutes(1), "guard repair", this::repairGuards);
        chores.every(
                Duration.ofMinutes(1),
                "guards",
                () -> eachTable(
                        TableRow::current,
                        table -> site.coordinator().get(sql -> Partitions.unsettled(sql, table.id())).stream()
                                .filter(partition -> PartitionPlanner.isDueForUnguard(
                                                partition, site.clock().instant())
                                        && site.shards()
                                                .whyDown(partition.segment().onShard())
                                                .isEmpty())
                                .forEach(new PartitionCreator(site)::unguard)));
        chores.every(
                Duration.ofMinutes(1),
                "statistics",
                () -> eachTable(
                        TableRow::current,
                        table -> site.leases()
                                .take("statistics of " + table.id())
                                .ifPresent(lease -> {
                                    try (lease) {
                                        new StatisticsRefresher(site).refresh(table);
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
            new CoordinatorIdentity(site).requireUnlessStoreIsDown();
        }
        rows.forEach(row -> chores.logged(row.name(), () -> work.accept(ManagedTable.of(row))));
    }

    @Override
    public void close() {
        chores.close();
    }
}
