package io.shardline.lifecycle.recover;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.toMap;

import io.shardline.archiver.ColumnSpec;
import io.shardline.catalog.Block;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.schema.TableNote;
import io.shardline.lifecycle.schema.TypeWidening;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.ShapeRecorder;
import io.shardline.table.archive.ArchivedFile;
import io.shardline.table.shard.ShardTables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives a table the archived partitions that the store has files for and the catalog lacks. */
public final class RecoverPlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        Optional<ManagedTable> table = pass.table(policy);
        String name = site.coordinator()
                .get(sql -> sql.text("SELECT ?::oid::regclass", ManagedTable.oidOf(sql, policy.name())));
        FoundFiles found = pass.remember(
                "files of " + name,
                () -> FoundFiles.in(
                        site,
                        name,
                        table.orElse(null),
                        pass.request().option(JobOption.SOURCE).orElse(null)));
        List<JobStep> tasks = new ArrayList<>();
        found.unreadable()
                .forEach((key, why) -> tasks.add(JobStep.once("read " + key, () -> {
                    throw Kind.DAMAGED.error(
                            "The file cannot be read, so its range is not recovered: " + why,
                            "Put it back from a backup of the store, or delete it");
                })));
        for (FoundFiles.Found file : found.newest()) {
            if (table.isEmpty() || isNeeded(pass, table.get(), file)) {
                String task = "recover %s %s from %s".formatted(name, file.range(), file.key());
                tasks.add(new JobStep(task, false, false, retries -> {
                    recover(
                            pass,
                            policy,
                            takeDefaults(site, table.orElseThrow().id(), found.note()),
                            found.note(),
                            file,
                            retries);
                    pass.count("rows recovered", file.info().rows());
                    return task;
                }));
            }
        }
        if (table.isPresent() && tasks.stream().map(JobStep::name).allMatch(pass::isSettled)) {
            tasks.addAll(new SupersededFiles(pass, table.get(), found).tasks());
        }
        return tasks;
    }

    /** Either nothing covers the range, or the catalog was rewound to before its table or file was removed. */
    private static boolean isNeeded(Pass pass, ManagedTable table, FoundFiles.Found file) {
        Site site = pass.site();
        List<Partition> there = site.coordinator().get(sql -> Partitions.overlapping(sql, table.id(), file.range()));
        if (there.size() != 1
                || !there.get(0).range().equals(file.range())
                || there.get(0).state() == Partition.State.EXPIRED) {
            return there.isEmpty();
        }
        Segment segment = there.get(0).segment();
        return segment.isFile()
                ? !site.store()
                        .use(store -> store.list(
                                segment.name().substring(0, segment.name().lastIndexOf('/') + 1)))
                        .contains(segment.name())
                : !site.shards().get(segment.onShard()).get(sql -> ShardTables.exists(sql, segment.name()));
    }

    /** A root that was made anew does not know what old rows read for a column that came later. */
    private static ManagedTable takeDefaults(Site site, int id, TableNote note) {
        return site.locks().briefly(site.coordinator(), sql -> {
            ManagedTable table = ManagedTable.byId(sql, id);
            Map<String, Column> columns =
                    table.shape().columns().stream().collect(toMap(Column::name, column -> column));
            boolean changed = false;
            for (ColumnSpec stored : note.columns()) {
                Column column = columns.get(stored.name());
                if (column == null || !TypeWidening.allows(stored.type(), column.type())) {
                    throw Kind.REFUSED.error(
                            "The files have the column %s %s, but %s does not"
                                    .formatted(ident(stored.name()), stored.type(), table.name()),
                            "Give the table that column");
                }
                if (stored.missing() != null && !stored.missing().equals(column.missing())) {
                    columns.put(
                            column.name(),
                            new Column(
                                    column.id(),
                                    column.name(),
                                    column.attnum(),
                                    column.remoteName(),
                                    column.type(),
                                    column.builtin(),
                                    column.collation(),
                                    column.generation(),
                                    stored.missing()));
                    changed = true;
                }
            }
            table.pin(sql);
            return changed
                    ? ShapeRecorder.record(sql, table, field -> Optional.ofNullable(columns.get(field.name())))
                    : table;
        });
    }

    private static void recover(
            Pass pass, TablePolicy policy, ManagedTable table, TableNote note, FoundFiles.Found file, int retries) {
        Site site = pass.site();
        pass.requireGateway();
        int lastNoted = note.columns().stream().mapToInt(ColumnSpec::id).max().orElse(0);
        // Dropped columns get ids that no column has.
        List<Integer> ids = file.info().columns().stream()
                .map(stored -> note.columns().stream()
                        .filter(noted -> noted.id() == stored.id())
                        .map(ColumnSpec::name)
                        .findFirst()
                        .or(() -> Optional.of(stored.name()).filter(name -> stored.id() > lastNoted))
                        .flatMap(table.shape()::named)
                        .map(Column::id)
                        .orElse(-stored.id()))
                .toList();
        pass.archive().verify(new ArchivedFile(0, file.key(), file.bytes(), file.crc(), file.info(), ids));
        Block block = site.locks()
                .briefly(
                        site.coordinator(),
                        sql -> PartitionCreator.blockFor(sql, table, pass.planner(policy), file.range()));
        try (Lease lease = LeaseTakenException.orElse(site.leases().take("recovery of " + table.id()))) {
            new BlockSwapper(site)
                    .change(
                            table,
                            block,
                            retries,
                            sql -> {
                                lease.fence(sql);
                                Segment segment = Segments.intend(
                                        sql,
                                        Segments.nextId(sql),
                                        table.row(),
                                        file.range(),
                                        null,
                                        file.key(),
                                        lease.token(),
                                        Duration.ZERO);
                                Segments.measure(sql, segment.id(), file.info().rows(), file.bytes());
                                Segments.describeFile(
                                        sql,
                                        segment.id(),
                                        file.crc(),
                                        file.info().toJson(),
                                        0,
                                        ids);
                                List<Partition> there = Partitions.overlapping(sql, table.id(), file.range());
                                if (there.isEmpty()) {
                                    Partitions.add(sql, block, file.range(), segment, false, null);
                                } else if (there.get(0).segment().name().equals(file.key())) {
                                    throw Kind.BUSY.error("Another run has just recovered " + file.key(), "Try again");
                                } else if (isNeeded(pass, table, file)
                                        && !sql.test("SELECT EXISTS (SELECT FROM " + table.lateTable() + " WHERE "
                                                + table.withinRemote(file.range()) + ")")) {
                                    Partitions.promote(sql, there.get(0).id(), segment);
                                    Segments.retire(sql, there.get(0).segment().id(), Duration.ZERO);
                                } else {
                                    throw Kind.REFUSED.error(
                                            "The range has rows that the file may or may not hold",
                                            "Compare " + table.lateTable()
                                                    + " with the file, and delete from it what the file has");
                                }
                            },
                            sql -> {});
        }
    }
}
