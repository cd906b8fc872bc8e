package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.sql.DatabaseException;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.Caches;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.step.Build;
import io.shardline.lifecycle.step.Swap;
import io.shardline.lifecycle.step.Taken;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Removes matching rows from each partition of one table, then every older copy of the table's rows. */
record Erasure(Pass pass, TablePolicy policy, ManagedTable table, String where) {
    List<Task> tasks() {
        List<Task> tasks = new ArrayList<>();
        for (Partition partition : pass.site()
                .coordinator()
                .get(sql ->
                        Partitions.overlapping(sql, table.id(), pass.request().range()))) {
            String name = "erase in " + table.name() + " " + partition.range();
            if (pass.isDryRun()) {
                long rows = partition.state() == Partition.State.EXPIRED ? 0 : matches(partition);
                pass.count("rows that match", rows);
                if (rows > 0) {
                    tasks.add(Task.once(name + ": " + rows + " rows", () -> {}));
                }
            } else if (!pass.isSettled(name)) {
                tasks.add(new Task(name, false, false, retries -> erase(name, partition.id(), retries)));
            }
        }
        if (tasks.isEmpty() || pass.isDryRun()) {
            tasks.addAll(purge());
        }
        return tasks;
    }

    private @Nullable String erase(String name, long id, int retries) {
        Optional<Partition> found = pass.site().coordinator().transaction(sql -> Partitions.lock(sql, id));
        if (found.isEmpty()) {
            return null;
        }
        Partition partition = found.get();
        long rows = partition.isHot()
                ? delete(partition)
                : partition.state() == Partition.State.EXPIRED || matches(partition) > 0
                        ? rewrite(partition, retries)
                        : 0;
        // A copy that was begun earlier may hold the rows.
        pass.site().coordinator().run(sql -> Partitions.setSuccessor(sql, id, null));
        pass.count("rows erased", rows);
        return rows == 0 ? null : name + ": " + rows + " rows";
    }

    private long delete(Partition partition) {
        try {
            return pass.site()
                    .faults()
                    .around(
                            "erase rows",
                            () -> asUser(pass, sql -> {
                                long deleted = sql.execute("DELETE " + from(partition));
                                requireNoneSpared(sql, partition);
                                return deleted;
                            }));
        } catch (DatabaseException e) {
            boolean stillHot = pass.site()
                    .coordinator()
                    .transaction(sql -> Partitions.lock(sql, partition.id()))
                    .filter(Partition::isHot)
                    .isPresent();
            throw stillHot ? e : movedOn(partition);
        }
    }

    private void requireNoneSpared(Sql transaction, Partition partition) {
        if (transaction.test(
                        "SELECT relhastriggers OR relhasrules FROM pg_catalog.pg_class WHERE oid = ?::pg_catalog.oid",
                        table.row().root())
                && transaction.test("SELECT EXISTS (SELECT " + from(partition) + ")")) {
            throw Kind.REFUSED.error(
                    "Rows still match after the DELETE: a trigger or rule of " + table.name()
                            + " keeps them, or more keep coming",
                    "Disable that for the erasure");
        }
    }

    private long rewrite(Partition partition, int retries) {
        pass.requireGateway();
        Build.Built built = pass.build()
                .successor(table, policy, partition, new Build.Target(null, null, where, false))
                .orElseThrow(() -> movedOn(partition));
        Swap swap = new Swap(pass.site());
        if (partition.state() == Partition.State.EXPIRED) {
            if (built.erased() > 0 && !swap.promoteExpired(table, partition, built.segment())) {
                throw movedOn(partition);
            }
        } else {
            swap.promote(
                    table,
                    pass.site().coordinator().get(sql -> Block.overlapping(sql, table.id(), partition.range())).stream()
                            .findFirst()
                            .orElseThrow(() -> movedOn(partition)),
                    retries);
            if (pass.site()
                    .coordinator()
                    .get(sql -> Segments.byId(sql, built.segment().id()))
                    .filter(Segment::everUsed)
                    .isEmpty()) {
                throw movedOn(partition);
            }
        }
        pass.count("files rewritten", built.erased() > 0 ? 1 : 0);
        return built.erased();
    }

    private List<Task> purge() {
        Site site = pass.site();
        List<Task> tasks = new ArrayList<>(new Relocations(pass, table, policy).sweeps(true));
        long newest = pass.isDryRun()
                ? 0
                : pass.remember("newest", () -> site.coordinator().get(Segments::nextId));
        List<String> sweeps = tasks.stream().map(Task::name).toList();
        tasks.add(Task.once("purge the caches of all nodes", () -> {
            boolean copying = site.coordinator().get(sql -> sql.test("""
                        SELECT true FROM shardline.segment s JOIN shardline.lease l ON l.token = s.builder AND l.expires_at > now()
                        WHERE s.table_id = ? AND s.id < ? LIMIT 1
                        """, table.id(), newest));
            if (copying || !sweeps.stream().allMatch(pass::isSettled)) {
                throw new Taken();
            }
            Caches caches = new Caches(site);
            long request = pass.remember("purge", caches::requestPurge);
            caches.purgeIfAsked();
            if (!caches.lagging(request).isEmpty()) {
                throw Kind.BUSY.error(
                        "These nodes have not purged their cache yet: " + caches.lagging(request),
                        "They do so when they are back");
            }
        }));
        return tasks;
    }

    private long matches(Partition partition) {
        return asUser(pass, sql -> sql.number("SELECT pg_catalog.count(*) " + from(partition)));
    }

    private String from(Partition partition) {
        return "FROM %s WHERE %s AND (%s\n)".formatted(table.name(), table.within(partition.range()), where);
    }

    private ShardlineException movedOn(Partition partition) {
        return Kind.BUSY.error(table.name() + " " + partition.range() + " changed during the erasure", "Run it again");
    }

    static long asUser(Pass pass, Function<Sql, Long> work) {
        return pass.site()
                .coordinator()
                .get(session -> session.transaction(sql -> {
                    sql.useRolePath();
                    return work.apply(sql);
                }));
    }
}
