package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.plan.Planner;
import io.shardline.lifecycle.step.Retention;
import io.shardline.lifecycle.table.ManagedTable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Expires what is past retain. Until its files are deleted, a longer retain or a hold brings it back by itself. */
final class RetainPlan implements Plan {
    private static final Logger LOG = LoggerFactory.getLogger(RetainPlan.class);

    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        return pass.table(policy)
                .map(table -> {
                    List<Task> tasks = new ArrayList<>(
                            pass.site().coordinator().get(sql -> tasks(sql, pass, pass.planner(policy), table)));
                    tasks.addAll(new Relocations(pass, table, policy).sweeps(false));
                    return tasks;
                })
                .orElse(List.of());
    }

    private static List<Task> tasks(Sql sql, Pass pass, Planner planner, ManagedTable table) {
        Retention retention = new Retention(pass.site());
        Duration grace = pass.site().settings().archive().deleteFilesAfter();
        List<Hold> holds = Hold.of(sql, table.id());
        List<Task> tasks = new ArrayList<>();
        for (Block block : Block.leavingOrBefore(sql, table.id(), planner.retainedFrom())) {
            if (block.leaving()) {
                tasks.add(Task.once("detach " + table.relationOf(block), () -> retention.detach(table, block)));
            } else {
                planner.expire(block, Partitions.inBlock(sql, block.id()), holds)
                        .ifPresent(expiry -> {
                            String name = "expire %s %s"
                                    .formatted(
                                            table.name(),
                                            expiry.partitions().stream()
                                                    .map(Partition::range)
                                                    .reduce(TimeRange::span)
                                                    .orElseThrow());
                            tasks.add(new Task(name, false, false, retries -> {
                                retention.expire(table, planner, expiry, retries);
                                pass.count(
                                        "partitions expired",
                                        expiry.partitions().size());
                                LOG.warn(
                                        "Rows have left {}: {}. For {} hours, a longer retain or a hold brings them back",
                                        table.name(),
                                        block.range(),
                                        grace.toHours());
                                return name;
                            }));
                        });
            }
        }
        for (Partition partition : Partitions.unsettled(sql, table.id())) {
            if (partition.state() == Partition.State.EXPIRED && !planner.isPastRetention(partition, holds)) {
                String name = "bring back " + table.name() + " " + partition.range();
                tasks.add(new Task(name, false, false, retries -> {
                    retention.revive(table, planner, partition, retries);
                    return name;
                }));
            }
        }
        Partitions.expiredFor(sql, table.id(), grace).stream()
                .filter(partition -> planner.isPastRetention(partition, holds))
                .forEach(partition -> tasks.add(Task.once(
                        "give up " + table.name() + " " + partition.range(),
                        () -> retention.forget(table, planner, partition))));
        return tasks;
    }
}
