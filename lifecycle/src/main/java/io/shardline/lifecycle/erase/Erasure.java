package io.shardline.lifecycle.erase;

import io.shardline.catalog.Block;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CachePurger;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.RowCopier;
import io.shardline.lifecycle.rewrite.RowStaging;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import java.util.function.LongSupplier;

/**
 * Removes matching rows from each partition of one table, then every older copy of the table's rows.
 *
 * @param belowRoot address blocks, to which the policies and statement triggers of a refused table's root do not apply
 */
record Erasure(Pass pass, TablePolicy policy, ManagedTable table, String where, boolean belowRoot) {
    private static final String ERASED = "rows erased";

    List<JobStep> tasks() {
        NothingDue nothingDue = new NothingDue(pass, table);
        List<Partition> partitions = nothingDue.partitionsIn(pass.request().range());
        nothingDue.explain(partitions, partition -> "");
        List<JobStep> tasks = new ArrayList<>();
        for (Partition partition : partitions) {
            String name = "erase in " + table.name() + " " + partition.range();
            taskFor(name, () -> matches(partition), retries -> erase(partition.id(), retries))
                    .ifPresent(tasks::add);
        }
        for (String theirs : partitionsOfTheUser()) {
            String from = from(theirs, "true");
            taskFor("erase in " + theirs, () -> count(from), retries -> delete(from))
                    .ifPresent(tasks::add);
        }
        if (tasks.isEmpty() || pass.isDryRun()) {
            tasks.addAll(purge());
        }
        return tasks;
    }

    private Optional<JobStep> taskFor(String name, LongSupplier matches, IntToLongFunction erase) {
        if (pass.isDryRun()) {
            long rows = matches.getAsLong();
            pass.count("rows that match", rows);
            return rows == 0 ? Optional.empty() : Optional.of(JobStep.once(name + ": " + rows + " rows", () -> {}));
        }
        if (pass.isSettled(name)) {
            return Optional.empty();
        }
        pass.count(ERASED, 0);
        return Optional.of(new JobStep(name, false, false, retries -> {
            long rows = erase.applyAsLong(retries);
            return rows == 0 ? null : name + ": " + rows + " rows";
        }));
    }

    /** They get a table refused, but hold its rows all the same. */
    private List<String> partitionsOfTheUser() {
        return pass.site().coordinator().get(sql -> BlockLayout.childrenOf(sql, table.name())).stream()
                .filter(child -> !child.startsWith(ManagedTable.DATA + "."))
                .toList();
    }

    private long erase(long id, int retries) {
        Database coordinator = pass.site().coordinator();
        Optional<Partition> found = coordinator.transaction(sql -> Partitions.lock(sql, id));
        if (found.isEmpty()) {
            return 0;
        }
        Partition partition = found.get();
        long rows;
        try {
            rows = partition.isHot() ? delete(from(partition)) : rewriteIfMatching(partition, retries);
        } catch (ShardlineException e) {
            throw coordinator.get(sql -> Partitions.hasMovedOn(sql, partition)) ? movedOn(partition) : e;
        }
        // Had it expired meanwhile, the statement would have found no rows, although its file has them.
        if (rows == 0 && coordinator.get(sql -> Partitions.hasMovedOn(sql, partition))) {
            throw movedOn(partition);
        }
        // A copy that was begun earlier may hold the rows.
        coordinator.run(sql -> Partitions.setSuccessor(sql, id, null));
        return rows;
    }

    private long delete(String from) {
        long rows = pass.site()
                .faults()
                .around(
                        "erase rows",
                        () -> asUser(sql -> {
                            long deleted = sql.execute("DELETE " + from);
                            requireNoneSpared(sql, from);
                            return deleted;
                        }));
        pass.count(ERASED, rows);
        return rows;
    }

    /** Only a rule, or a BEFORE DELETE trigger for each row (the bits 11 of its type), can keep a row. */
    private void requireNoneSpared(Sql transaction, String from) {
        boolean maySpare = transaction.test("""
                SELECT relhasrules OR EXISTS (
                    SELECT FROM pg_catalog.pg_trigger WHERE tgtype & 11 = 11 AND pg_catalog.pg_partition_root(tgrelid) = root.oid
                    AND NOT pg_catalog.starts_with(tgname, 'shardline_'))
                FROM pg_catalog.pg_class root WHERE oid = ?::pg_catalog.oid
                """, table.row().root());
        if (maySpare && transaction.test("SELECT EXISTS (SELECT " + from + ")")) {
            throw Kind.REFUSED.error(
                    "Rows still match after the DELETE: a trigger or rule of " + table.name()
                            + " keeps them, or more keep coming",
                    "Disable that for the erasure");
        }
    }

    private long rewriteIfMatching(Partition partition, int retries) {
        if (matches(partition) == 0) {
            return 0;
        }
        pass.requireGateway();
        SuccessorBuilder.Built built = pass.build()
                .successor(table, policy, partition, new SuccessorBuilder.Target(null, null, where, false))
                .orElseThrow(() -> movedOn(partition));
        ShardlineException failure = movedOn(partition);
        try {
            swapIn(partition, built.segment(), retries);
        } catch (ShardlineException e) {
            failure = e;
        }
        if (!isSwappedOrElseWithdrawn(partition, built.segment())) {
            throw failure;
        }
        pass.count("files rewritten", built.erased() > 0 ? 1 : 0);
        pass.count(ERASED, built.erased());
        return built.erased();
    }

    private void swapIn(Partition partition, Segment file, int retries) {
        BlockSwapper swap = new BlockSwapper(pass.site());
        if (partition.state() == Partition.State.EXPIRED) {
            swap.promoteExpired(table, partition, file);
        } else {
            swap.promote(table, blockOf(partition), retries);
        }
    }

    /**
     * Any swap of a block takes all of its whole files, also one whose own swap failed. The next try would then find no
     * match, and nobody would count the rows. So this settles whether the file is used.
     */
    private boolean isSwappedOrElseWithdrawn(Partition partition, Segment file) {
        return pass.site().coordinator().transaction(sql -> {
            Partitions.withdraw(sql, partition.id(), file);
            return Segments.byId(sql, file.id()).filter(Segment::everUsed).isPresent();
        });
    }

    private List<JobStep> purge() {
        Site site = pass.site();
        List<JobStep> tasks = new ArrayList<>(new RelocationPlanner(pass, table, policy).sweeps(true));
        long newest = pass.isDryRun()
                ? 0
                : pass.remember("newest", () -> site.coordinator().get(Segments::nextId));
        List<String> sweeps = tasks.stream().map(JobStep::name).toList();
        tasks.add(JobStep.once("purge the caches of all nodes", () -> {
            boolean copying = site.coordinator().get(sql -> sql.test("""
                        SELECT true FROM shardline.segment s JOIN shardline.lease l ON l.token = s.builder AND l.expires_at > now()
                        WHERE s.table_id = ? AND s.id < ? LIMIT 1
                        """, table.id(), newest));
            if (copying || !sweeps.stream().allMatch(pass::isSettled)) {
                throw new LeaseTakenException();
            }
            CachePurger caches = new CachePurger(site);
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

    /** No query reaches an expired partition, so its file is read as for a rewrite. */
    private long matches(Partition partition) {
        if (partition.state() != Partition.State.EXPIRED) {
            return count(from(partition));
        }
        return new RowStaging(new RowCopier(pass.site(), pass.archive(), bytes -> pass.checkCancelled()), table)
                .count(partition, where);
    }

    private long count(String from) {
        return asUser(sql -> sql.number("SELECT pg_catalog.count(*) " + from));
    }

    private String from(Partition partition) {
        return from(belowRoot ? table.relationOf(blockOf(partition)) : table.name(), table.within(partition.range()));
    }

    private String from(String relation, String range) {
        String alias = pass.site().coordinator().get(sql -> RowStaging.aliasOf(sql, table));
        return "FROM %s AS %s WHERE %s AND (%s\n)".formatted(relation, alias, range, where);
    }

    private Block blockOf(Partition partition) {
        return pass.site().coordinator().get(sql -> Block.overlapping(sql, table.id(), partition.range())).stream()
                .findFirst()
                .orElseThrow(() -> movedOn(partition));
    }

    private ShardlineException movedOn(Partition partition) {
        return Kind.BUSY.error(table.name() + " " + partition.range() + " changed during the erasure", "Run it again");
    }

    private long asUser(Function<Sql, Long> work) {
        return pass.site()
                .coordinator()
                .get(session -> session.transaction(sql -> {
                    sql.useRolePath();
                    return work.apply(sql);
                }));
    }
}
