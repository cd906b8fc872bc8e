package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.WriteDetector;
import java.util.List;

/** Removes segments that no partition uses: replaced ones, and the leftovers of failed work. */
public record SegmentSweeper(Site site, ArchiveReader archive) {
    /** A segment that is unused never comes into use again, so this is safe however long ago the caller looked. */
    public void remove(ManagedTable table, Segment segment) {
        if (segment.isFile()) {
            // An empty mount point would report the file as deleted.
            new CoordinatorIdentity(site).require();
        }
        if (!site.coordinator().get(sql -> condemn(sql, segment))) {
            return;
        }
        List<Partition> heirs = site.coordinator().get(sql -> Partitions.overlapping(sql, table.id(), segment.range()));
        if (segment.everUsed()) {
            heirs.forEach(this::requireWhole);
        } else {
            heirs.stream()
                    .filter(Partition::isHot)
                    .map(Partition::segment)
                    .forEach(source -> site.locks()
                            .change(
                                    site.shards().get(source.onShard()),
                                    WriteDetector.forSuccessor(site.shards(), source, segment.id())::remove));
        }
        if (segment.isFile()) {
            site.faults().run("delete file", () -> site.store().delete(segment.name()));
        } else {
            site.faults()
                    .run(
                            "drop table",
                            () -> site.locks().change(site.shards().get(segment.onShard()), sql -> drop(sql, segment)));
        }
        site.faults().run("forget segment", () -> site.coordinator().run(sql -> Segments.forget(sql, segment.id())));
    }

    /** In one session, since a copy of the coordinator may call a segment unused that the original uses. */
    private static boolean condemn(Sql session, Segment segment) {
        CoordinatorIdentity.requireSameDatabase(session);
        return Segments.condemn(session, segment.id());
    }

    /** What replaced a segment must still be there when that goes. */
    private void requireWhole(Partition heir) {
        try {
            requireWhole(heir.segment());
        } catch (ShardlineException e) {
            throw site.coordinator().get(sql -> Partitions.hasMovedOn(sql, heir))
                    ? Kind.BUSY.error(
                            "Another job has just replaced " + heir.segment().name(), "Try again")
                    : e;
        }
    }

    private void requireWhole(Segment heir) {
        if (heir.isFile()) {
            archive.reopen(site.coordinator()
                            .get(sql -> archive.describe(sql, List.of(heir.id())))
                            .get(0))
                    .close();
        } else if (!site.shards().get(heir.onShard()).get(sql -> ShardTables.exists(sql, heir.name()))) {
            throw Kind.DAMAGED.error(
                    "The table " + heir.name() + " is missing on shard " + heir.shard(), "What it replaced was kept");
        }
    }

    private void drop(Sql transaction, Segment segment) {
        // Another node may be sweeping too.
        transaction.execute("SELECT pg_advisory_xact_lock(hashtext(?))", segment.name());
        // The wait for that lock refreshes no cache, so to_regclass alone could still find a table that has just gone.
        if (!transaction.test("SELECT true FROM pg_class WHERE oid = to_regclass(?)", segment.name())) {
            return;
        }
        TableLocks.displaceVacuum(transaction, segment.name());
        transaction.execute("LOCK TABLE " + segment.name() + " IN ACCESS EXCLUSIVE MODE");
        for (long watch : segment.watches()) {
            if (watch == BlockSwapper.MUST_BE_EMPTY
                    ? transaction.test("SELECT EXISTS (SELECT FROM " + segment.name() + ")")
                    : !WriteDetector.forSuccessor(site.shards(), segment, watch).isSilent(transaction)) {
                throw Kind.DAMAGED.error(
                        "The table %s on shard %s was written to directly after it was replaced, so it was kept"
                                .formatted(segment.name(), segment.shard()),
                        "Insert what is new in it through the root, then drop it");
            }
        }
        List<WriteDetector> watches =
                WriteDetector.on(transaction, site.shards().schemaOn(segment.onShard()), segment.name());
        transaction.execute("DROP TABLE " + segment.name());
        watches.forEach(watch -> watch.remove(transaction));
    }
}
