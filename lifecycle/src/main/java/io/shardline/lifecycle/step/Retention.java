package io.shardline.lifecycle.step;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segments;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.layout.Layout;
import io.shardline.lifecycle.plan.Planner;
import io.shardline.lifecycle.table.ManagedTable;
import java.time.Duration;
import java.util.function.Consumer;

/** Takes partitions out of a table, brings them back, and at last lets their files go. */
public record Retention(Site site) {
    /** The planner is asked again under lock, since a hold may have been placed meanwhile. */
    public void expire(ManagedTable table, Planner planner, Planner.Expiry planned, int starved) {
        Block block = planned.block();
        Consumer<Sql> catalog = sql -> {
            Planner.Expiry expiry = planner.expire(
                            block, Partitions.lockBlock(sql, block.id()), Hold.of(sql, table.id()))
                    .filter(now -> now.whole() == planned.whole())
                    .orElseThrow(() -> Kind.BUSY.error(
                            "The block " + block.range() + " of " + table.name() + " has changed", "Try again"));
            expiry.partitions().forEach(partition -> Partitions.expire(sql, partition.id()));
        };
        if (!planned.whole()) {
            new Swap(site).change(table, block, starved, catalog, sql -> {});
            return;
        }
        site.faults()
                .run(
                        "expire",
                        () -> site.locks().change(site.coordinator(), sql -> {
                            table.pin(sql);
                            Layout.requireNoDependents(sql, table.relationOf(block));
                            Layout.childrenOf(sql, table.relationOf(block))
                                    .forEach(child -> Layout.requireNoDependents(sql, child));
                            catalog.accept(sql);
                            block.markLeaving(sql);
                        }));
    }

    /** A leaving block never comes back under its name, so this needs no fence. */
    public void detach(ManagedTable table, Block block) {
        String relation = table.relationOf(block);
        try (Sql sql = site.coordinator().connect()) {
            // These waits are for transactions to end, and no query queues behind them.
            sql.execute("SET lock_timeout = '2s'");
            sql.first(
                            "SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = to_regclass(?)",
                            row -> row.flag("inhdetachpending"),
                            relation)
                    .ifPresent(pending -> site.faults()
                            .run(
                                    "detach",
                                    () -> sql.execute("ALTER TABLE %s DETACH PARTITION %s %s"
                                            .formatted(
                                                    table.name(), relation, pending ? "FINALIZE" : "CONCURRENTLY"))));
        }
        site.faults()
                .run(
                        "drop block",
                        () -> site.locks().change(site.coordinator(), sql -> {
                            sql.execute("DROP TABLE IF EXISTS " + relation);
                            block.forget(sql);
                        }));
    }

    public void revive(ManagedTable table, Planner planner, Partition partition, int starved) {
        Block block = site.locks()
                .briefly(site.coordinator(), sql -> Layout.blockFor(sql, table, planner, partition.range()));
        new Swap(site)
                .change(
                        table,
                        block,
                        starved,
                        sql -> {
                            if (!Block.overlapping(sql, table.id(), block.range())
                                    .contains(block)) {
                                throw Kind.BUSY.error(
                                        "The block " + block.range() + " of " + table.name() + " is leaving",
                                        "Try again");
                            }
                            Partitions.revive(sql, partition.id(), block);
                        },
                        sql -> {});
    }

    /** The point of no return. */
    public void forget(ManagedTable table, Planner planner, Partition planned) {
        site.faults()
                .run(
                        "forget partition",
                        () -> site.coordinator().atomically(sql -> {
                            table.lockRow(sql);
                            Partitions.lock(sql, planned.id())
                                    .filter(now -> now.state() == Partition.State.EXPIRED
                                            && planner.isPastRetention(now, Hold.of(sql, table.id())))
                                    .ifPresent(now -> {
                                        sql.execute("DELETE FROM " + table.lateTable() + " WHERE "
                                                + table.withinRemote(now.range()));
                                        Partitions.forget(sql, now.id());
                                        Segments.retire(sql, now.segment().id(), Duration.ZERO);
                                    });
                        }));
    }
}
