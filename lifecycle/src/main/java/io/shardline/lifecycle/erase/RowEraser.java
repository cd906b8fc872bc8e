package io.shardline.lifecycle.erase;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.lifecycle.rewrite.RowStaging;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.util.Optional;
import java.util.function.Function;

/** Counts or removes an erasure's rows in one partition: hot ones by DELETE, and archived ones by rewriting the file. */
public record RowEraser(
        Database coordinator,
        DurableSteps durable,
        RelocationPlanner relocations,
        BlockSwapper swapper,
        RowStaging staging) {

    /** No query reaches an expired partition, so its file is read as for a rewrite. */
    long count(Erasure erasure, Partition partition) {
        if (partition.state() != Partition.State.EXPIRED) {
            return count(from(erasure, partition));
        }
        return staging.count(
                erasure.table(),
                partition,
                erasure.where(),
                erasure.scope().run().cancellation()::check);
    }

    /** Counts in a partition that the user has attached. */
    long countIn(Erasure erasure, String relation) {
        return count(from(erasure, relation, "true"));
    }

    /** Erases in a partition that the user has attached. */
    long eraseIn(Erasure erasure, String relation) {
        return delete(erasure, from(erasure, relation, "true"));
    }

    long erase(Erasure erasure, long partitionId, int retries) {
        Optional<Partition> found = coordinator.transaction(sql -> Partitions.lock(sql, partitionId));
        if (found.isEmpty()) {
            return 0;
        }
        Partition partition = found.get();
        long rows;
        try {
            rows = partition.isHot()
                    ? delete(erasure, from(erasure, partition))
                    : rewriteIfMatching(erasure, partition, retries);
        } catch (ShardlineException e) {
            throw hasMovedOn(partition) ? movedOn(erasure, partition) : e;
        }
        // Had the partition expired meanwhile, the statement would have found no rows, although its file has them.
        if (rows == 0 && hasMovedOn(partition)) {
            throw movedOn(erasure, partition);
        }
        // A copy that was begun earlier may hold the rows.
        coordinator.run(sql -> Partitions.dropSuccessor(sql, partitionId));
        return rows;
    }

    private long delete(Erasure erasure, String from) {
        Function<Sql, Long> delete = sql -> {
            long deleted = sql.execute("DELETE " + from);
            requireNoneSpared(sql, erasure.table(), from);
            return deleted;
        };
        long rows = durable.around("erase rows", () -> asUser(delete));
        erasure.summary().count(Erasure.ROWS_ERASED, rows);
        return rows;
    }

    /** Only a rule, or a BEFORE DELETE trigger for each row (the bits 11 of its type), can keep a row. */
    private static void requireNoneSpared(Sql transaction, ManagedTable table, String from) {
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

    private long rewriteIfMatching(Erasure erasure, Partition partition, int retries) {
        if (count(erasure, partition) == 0) {
            return 0;
        }
        erasure.scope().cluster().requireGateway();
        SuccessorBuilder.Built built = relocations
                .build(erasure.scope(), partition, new RewriteTarget.ErasedFile(erasure.where()))
                .orElseThrow(() -> movedOn(erasure, partition));
        ShardlineException failure = movedOn(erasure, partition);
        try {
            swapIn(erasure, partition, built.segment(), retries);
        } catch (ShardlineException e) {
            failure = e;
        }
        if (!isSwappedOrElseWithdrawn(partition, built.segment())) {
            throw failure;
        }
        erasure.summary().count("files rewritten", built.erased() > 0 ? 1 : 0);
        erasure.summary().count(Erasure.ROWS_ERASED, built.erased());
        return built.erased();
    }

    private void swapIn(Erasure erasure, Partition partition, Segment file, int retries) {
        if (partition.state() == Partition.State.EXPIRED) {
            swapper.promoteExpired(erasure.table(), partition, file);
        } else {
            swapper.promote(erasure.table(), blockOf(erasure, partition), retries);
        }
    }

    /**
     * Another job's swap of the block would put the file in place even after our own swap has failed. The next try would
     * then find no match, and nobody would count the rows. So this settles whether the file is used.
     */
    private boolean isSwappedOrElseWithdrawn(Partition partition, Segment file) {
        return coordinator.transaction(sql -> {
            Partitions.withdraw(sql, partition.id(), file);
            return Segments.byId(sql, file.id()).filter(Segment::everUsed).isPresent();
        });
    }

    private long count(String from) {
        return asUser(sql -> sql.number("SELECT pg_catalog.count(*) " + from));
    }

    private String from(Erasure erasure, Partition partition) {
        ManagedTable table = erasure.table();
        String relation = erasure.belowRoot() ? table.relationOf(blockOf(erasure, partition)) : table.name();
        return from(erasure, relation, table.within(partition.range()));
    }

    private String from(Erasure erasure, String relation, String range) {
        String alias = coordinator.get(sql -> RowStaging.aliasOf(sql, erasure.table()));
        return "FROM %s AS %s WHERE %s AND (%s\n)".formatted(relation, alias, range, erasure.where());
    }

    private Block blockOf(Erasure erasure, Partition partition) {
        return coordinator.get(sql -> Block.overlapping(sql, erasure.table().id(), partition.range())).stream()
                .findFirst()
                .orElseThrow(() -> movedOn(erasure, partition));
    }

    private boolean hasMovedOn(Partition partition) {
        return coordinator.get(sql -> Partitions.hasMovedOn(sql, partition));
    }

    private static ShardlineException movedOn(Erasure erasure, Partition partition) {
        return Kind.BUSY.error(
                erasure.table().name() + " " + partition.range() + " changed during the erasure", "Run it again");
    }

    /** Names in the user's condition are looked up on our role's own search path. */
    private long asUser(Function<Sql, Long> work) {
        return coordinator.get(session -> session.transaction(sql -> {
            sql.useRolePath();
            return work.apply(sql);
        }));
    }
}
