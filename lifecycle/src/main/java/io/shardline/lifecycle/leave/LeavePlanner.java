package io.shardline.lifecycle.leave;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.lifecycle.schema.TableNote;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RootGuards;
import io.shardline.table.layout.BlockChild;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.WriteDetector;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Brings every partition to the coordinator, hangs them straight under the root, and forgets the table. */
public final class LeavePlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        String last = "hand " + policy.name() + " back";
        Optional<ManagedTable> found = pass.isSettled(last) ? Optional.empty() : pass.tableEvenIfRefused(policy);
        if (found.isEmpty()) {
            return List.of();
        }
        ManagedTable table = found.get();
        RelocationPlanner relocations = new RelocationPlanner(pass, table, policy);
        List<Partition> partitions =
                site.coordinator().get(sql -> Partitions.overlapping(sql, table.id(), TimeRange.ALL));
        if (partitions.stream().anyMatch(partition -> partition.state() == Partition.State.EXPIRED)) {
            throw Kind.REFUSED.error(
                    table.name() + " has expired partitions whose files are still kept",
                    "Run retain first: without a retain setting to bring them back, or with delete-files-after at 0 to delete them");
        }
        relocations.withdraw((partition, successor) -> partition.segment().isLocal());
        if (pass.refusals(table).isPublished()) {
            pass.note("Subscribers of " + table.name()
                    + " may lack what was written on shards or in files: have them copy it afresh");
        }
        List<JobStep> tasks = new ArrayList<>(relocations.tasks(
                partitions.stream()
                        .filter(partition -> !partition.segment().isLocal())
                        .toList(),
                (partition, block) -> Optional.of(SuccessorBuilder.Target.table(Segment.LOCAL, TimeRange.ALL.end())),
                block -> true));
        if (tasks.isEmpty()) {
            tasks.addAll(relocations.sweeps(true));
        }
        if (tasks.isEmpty() || pass.isDryRun()) {
            tasks.add(JobStep.once(last, () -> {
                site.faults().run("leave", () -> site.locks().change(site.coordinator(), sql -> handBack(sql, table)));
                site.store().delete(PartitionCreator.folderOf(site, table) + "/" + TableNote.FILE);
            }));
        }
        return tasks;
    }

    private static void handBack(Sql transaction, ManagedTable table) {
        table.pin(transaction);
        transaction.execute("LOCK TABLE ONLY " + table.name() + " IN ACCESS EXCLUSIVE MODE");
        List<Segment> segments = Segments.all(transaction, table.id());
        if (!segments.stream().allMatch(Segment::isLocal)
                || Segments.liveTables(transaction, table.id()).size() != segments.size()) {
            throw Kind.BUSY.error(
                    "Other jobs are still working on " + table.name(), "Pause precreate and archive, and run it again");
        }
        // PostgreSQL detaches no partition whose rows a foreign key points at, so such a table keeps its blocks.
        boolean keepBlocks = transaction.test(
                "SELECT true FROM pg_constraint WHERE contype = 'f' AND confrelid = ?::oid",
                table.row().root());
        List<String> attached = BlockLayout.childrenOf(transaction, table.name());
        for (Block block : Block.overlapping(transaction, table.id(), TimeRange.ALL)) {
            List<BlockChild> children = BlockChild.of(table, Partitions.inBlock(transaction, block.id()));
            if (keepBlocks && attached.contains(table.relationOf(block))) {
                keep(transaction, table, table.relationOf(block));
            } else {
                hangUnderRoot(transaction, table, block, children);
            }
            for (BlockChild child : children) {
                WriteDetector.on(transaction, ManagedTable.DATA, child.name())
                        .forEach(watch -> watch.remove(transaction));
                transaction.execute("ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s"
                        .formatted(child.name(), RelationDefinition.RANGE_CHECK));
                giveToOwner(transaction, table, child.name());
            }
        }
        RootGuards.remove(transaction, table);
        transaction.execute("ALTER TABLE %s DETACH PARTITION %s".formatted(table.name(), table.template()));
        transaction.execute("DROP TABLE " + table.template() + ", " + table.lateTable());
        Stream.of("partition", "block", "segment", "hold")
                .forEach(rows ->
                        transaction.execute("DELETE FROM shardline." + rows + " WHERE table_id = ?", table.id()));
        transaction.execute("DELETE FROM shardline.managed_table WHERE id = ?", table.id());
    }

    /** A swap may have left its marker on the block, which calls a function of ours. */
    private static void keep(Sql transaction, ManagedTable table, String block) {
        transaction.texts("""
                SELECT format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname) FROM pg_statistic_ext
                WHERE stxrelid = ?::regclass AND stxnamespace = ?::regnamespace
                """, block, ManagedTable.DATA).forEach(transaction::execute);
        giveToOwner(transaction, table, block);
    }

    private static void hangUnderRoot(Sql transaction, ManagedTable table, Block block, List<BlockChild> children) {
        children.forEach(child -> transaction.execute(
                "ALTER TABLE %s DETACH PARTITION %s".formatted(table.relationOf(block), child.name())));
        transaction.execute("DROP TABLE " + table.relationOf(block));
        children.forEach(child -> transaction.execute("ALTER TABLE %s ATTACH PARTITION %s %s"
                .formatted(table.name(), child.name(), table.bounds(child.range()))));
    }

    /** Gives a relation that we made the root's schema and owner. An adopted one has kept its own. */
    private static void giveToOwner(Sql transaction, ManagedTable table, String relation) {
        if (!relation.startsWith(ManagedTable.DATA + ".")) {
            return;
        }
        transaction.execute(transaction.text(
                """
                SELECT format('ALTER TABLE %1$s SET SCHEMA %2$s; ALTER TABLE %2$s.%3$s OWNER TO %4$s',
                              ?::text, relnamespace::regnamespace, ?::text, relowner::regrole)
                FROM pg_class WHERE oid = ?::oid
                """, relation, ShardTables.bareName(relation), table.row().root()));
    }
}
