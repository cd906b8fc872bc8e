package io.shardline.lifecycle.schema;

import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.ShapeRecorder;
import io.shardline.table.layout.ForeignTables;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Carries a change of the root to the shards and the archive. */
public record SchemaFollower(Site site) {
    /**
     * Notices a change and makes statements work again. Until then they fail, and none reads a wrong value. Tables that
     * are busy or down are left for the next call.
     */
    public ManagedTable catchUp(ManagedTable seen) {
        ManagedTable table = seen.row().current() ? seen : notice(seen);
        if (table.row().isBehind()) {
            spread(table);
        }
        return table;
    }

    /** As {@link #catchUp}, but fails if anything is left. */
    public ManagedTable catchUpWhole(int id) {
        ManagedTable seen = site.coordinator().get(sql -> ManagedTable.byId(sql, id));
        ManagedTable table = seen.row().current() ? seen : notice(seen);
        spread(table).stream().findFirst().ifPresent(failure -> {
            throw failure;
        });
        return table;
    }

    /** Does the slow rest: proves new rules, builds indexes, and describes the table in the store. */
    public void finish(int id) {
        try (Lease lease = LeaseTakenException.orElse(site.leases().take("schema of " + id))) {
            ManagedTable table = catchUpWhole(id);
            new ConstraintValidator(site).restateInvalidChecks(table);
            if (!table.shape().unproven().isEmpty()) {
                new ConstraintValidator(site).proveOrLift(table);
            }
            new ShardTableMigrator(site, table, table.lateTable()).scans(site.coordinator(), false);
            for (Segment segment : site.coordinator().get(sql -> Segments.liveTables(sql, id))) {
                if (!segment.isLocal()) {
                    new ShardTableMigrator(site, table, segment.name())
                            .scans(site.shards().get(segment.onShard()), true);
                }
            }
            try (Sql session = site.coordinator().connect()) {
                RelationDefinition.of(session, table.template()).indexes().stream()
                        .filter(RelationDefinition.Index::unique)
                        .forEach(key -> LocalIndexes.build(session, table, key));
            }
            site.coordinator().run(sql -> {
                if (!lease.seemsHeld() || !table.isCurrent(sql)) {
                    throw table.changed();
                }
            });
            // An empty mount point must not take the note in the store's place.
            new CoordinatorIdentity(site).require();
            site.store()
                    .write(
                            PartitionCreator.folderOf(site, table) + "/" + TableNote.FILE,
                            Json.write(TableNote.of(table)));
            site.coordinator()
                    .run(sql -> sql.execute(
                            "UPDATE shardline.managed_table SET followed_version = greatest(followed_version, ?) WHERE id = ?",
                            table.row().shapeVersion(),
                            id));
        }
    }

    private ManagedTable notice(ManagedTable seen) {
        return site.faults()
                .around(
                        "notice change",
                        () -> site.locks().briefly(site.coordinator(), sql -> {
                            seen.lockRow(sql);
                            sql.execute("LOCK TABLE ONLY " + seen.name() + " IN ACCESS SHARE MODE");
                            // In a restored copy the attnums mean other columns.
                            CoordinatorIdentity.requireSameDatabase(sql);
                            ManagedTable now = ManagedTable.byId(sql, seen.id());
                            return now.row().current()
                                    ? now
                                    : ShapeRecorder.record(sql, now, ShapeRecorder.byAttnum(now.shape()));
                        }));
    }

    private List<ShardlineException> spread(ManagedTable table) {
        List<ShardlineException> failures = new ArrayList<>();
        Consumer<Runnable> attempt = work -> {
            try {
                work.run();
            } catch (ShardlineException e) {
                failures.add(e);
            }
        };
        int version = table.row().shapeVersion();
        List<Segment> behind = site.coordinator().get(sql -> Segments.liveTables(sql, table.id())).stream()
                .filter(segment -> segment.shapeVersion() < version)
                .sorted(Comparator.comparing(segment -> Duration.between(
                                site.clock().instant(), segment.range().start())
                        .abs()))
                .toList();
        Map<String, String> down = behind.isEmpty() ? Map.of() : site.shards().down();
        for (Segment segment : behind) {
            attempt.accept(() -> {
                Shards.requireUp(segment.onShard(), down);
                if (!segment.isLocal()) {
                    site.faults()
                            .run(
                                    "conform",
                                    () -> site.locks()
                                            .change(
                                                    site.shards().get(segment.onShard()),
                                                    sql -> new ShardTableMigrator(site, table, segment.name())
                                                            .columns(sql, segment)));
                }
                site.coordinator().run(sql -> Segments.conformed(sql, segment.id(), version));
            });
        }
        attempt.accept(() -> site.locks()
                .change(
                        site.coordinator(),
                        sql -> new ShardTableMigrator(site, table, table.lateTable()).columns(sql, null)));
        attempt.accept(() -> pin(table));
        return failures;
    }

    /** A few at a time, so that the locks are few and short. */
    private void pin(ManagedTable table) {
        List<String> pins;
        do {
            pins = site.locks().briefly(site.coordinator(), sql -> {
                table.pin(sql);
                List<String> some =
                        ForeignTables.missingPins(sql, table).stream().limit(50).toList();
                some.forEach(statement -> {
                    sql.execute(statement);
                    TableLocks.stopWaiting(sql);
                });
                return some;
            });
        } while (!pins.isEmpty());
    }
}
