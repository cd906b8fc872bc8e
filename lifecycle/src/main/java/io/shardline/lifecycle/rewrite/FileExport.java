package io.shardline.lifecycle.rewrite;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchivedFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a partition's file, stores it, and reads it back. */
record FileExport(
        Site site,
        ArchiveReader archive,
        RowCopier rows,
        ManagedTable table,
        TablePolicy policy,
        Partition partition,
        Segment file) {

    /** What was written, and for a rewrite the rows that it took in and left out. */
    record Result(WrittenFile written, long sourceBytes, long lateRows, long erased) {}

    /** {@code erase} is a condition on rows to leave out of an archived partition. */
    Result run(@Nullable String erase) {
        // A file must not land in the empty mount point of a store that has gone.
        new CoordinatorIdentity(site).require();
        Path scratch = site.store().use(Store::scratch);
        try {
            Result result = site.faults()
                    .around("export", () -> partition.isHot() ? fromTable(scratch) : fromFile(scratch, erase));
            site.faults()
                    .run(
                            "store file",
                            () -> site.store().use(store -> {
                                store.put(file.name(), scratch);
                                return true;
                            }));
            new CoordinatorIdentity(site).require();
            WrittenFile written = result.written();
            archive.verify(new ArchivedFile(
                    file.id(), file.name(), written.bytes(), written.crc(), written.info(), List.of()));
            return result;
        } finally {
            site.store().use(store -> Files.deleteIfExists(scratch));
        }
    }

    private Result fromTable(Path scratch) {
        Segment source = partition.segment();
        return site.shards()
                .get(source.onShard())
                .get(session -> session.transaction(sql -> {
                    // A stalled worker's COPY would hold its lock on the source for ever.
                    String label = "shardline export " + site.installation() + " " + partition.id() + " ";
                    sql.execute("""
                    SELECT set_config('application_name', ?, true);
                    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND datname = current_database()
                    AND CASE WHEN starts_with(application_name, ?) THEN split_part(application_name, ' ', 5)::bigint < ? END;
                    SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0
                    """, label + file.id(), label, file.id());
                    double share = (double) Duration.between(
                                            partition.range().start(),
                                            partition.range().end())
                                    .toSeconds()
                            / Math.max(
                                    1,
                                    Duration.between(
                                                    source.range().start(),
                                                    source.range().end())
                                            .toSeconds());
                    long bytes =
                            (long) (share * sql.number("SELECT pg_total_relation_size(?::regclass)", source.name()));
                    String from = source.range().equals(partition.range())
                            ? source.name()
                            : source.name() + " WHERE " + table.within(partition.range());
                    LongConsumer onBytes = source.isLocal() ? rows.onBytes().andThen(givingWay(sql)) : rows.onBytes();
                    return new Result(
                            write(sql, from, column -> column.quotedIn(source), scratch, onBytes), bytes, 0, 0);
                }));
    }

    /** DDL on the root waits for the export of a local table, and all traffic for the DDL. So the export stops. */
    private LongConsumer givingWay(Sql exporting) {
        long pid = exporting.number("SELECT pg_backend_pid()");
        long period = site.settings().lockTimeout().toNanos();
        AtomicLong asked = new AtomicLong(System.nanoTime());
        return bytes -> {
            if (System.nanoTime() - asked.get() > period) {
                asked.set(System.nanoTime());
                if (site.coordinator().get(sql -> sql.test("""
                        SELECT true FROM pg_locks JOIN pg_stat_activity USING (pid)
                        WHERE NOT granted AND application_name NOT LIKE 'shardline%' AND ? = ANY (pg_blocking_pids(pid))
                        """, pid))) {
                    throw Kind.BUSY.error("The export gave way to a statement that was waiting for it", "Try again");
                }
            }
        };
    }

    private Result fromFile(Path scratch, @Nullable String erase) {
        RowStaging staging = new RowStaging(rows, table);
        try (Sql session = site.coordinator().connect()) {
            return session.transaction(sql -> {
                long late = staging.load(sql, partition);
                long erased = erase == null ? 0 : staging.erase(sql, erase);
                long sourceBytes = sql.number(
                        "SELECT source_bytes FROM shardline.segment WHERE id = ?",
                        partition.segment().id());
                String from = late == 0
                        ? RowStaging.TABLE
                        : RowStaging.TABLE + " ORDER BY shardline_rewrite."
                                + ident(table.shape().key().name());
                return new Result(
                        write(sql, from, column -> ident(column.name()), scratch, rows.onBytes()),
                        sourceBytes,
                        late,
                        erased);
            });
        }
    }

    /** A table is only roughly in the order of its key. In exact order, times and ids compress better. */
    private WrittenFile write(Sql sql, String from, Function<Column, String> name, Path scratch, LongConsumer onBytes) {
        List<Column> columns = table.shape().stored();
        ExportRequest request = new ExportRequest(
                table.name(),
                file.id(),
                partition.range().start(),
                partition.range().end(),
                columns.stream().map(Column::spec).toList(),
                columns.stream().map(name).toList(),
                from,
                Stream.concat(
                                ids(policy.sortBy()).stream(),
                                Stream.of(table.shape().keyId()))
                        .toList(),
                ids(policy.bloom()));
        return sql.copying(connection -> Exporter.export(connection, request, scratch, onBytes));
    }

    private List<Integer> ids(List<String> names) {
        return names.stream()
                .map(name -> table.shape()
                        .named(name)
                        .orElseThrow(() -> Kind.BAD_INPUT.error(
                                table.name() + " has no column " + name, "Correct its sort-by or bloom setting"))
                        .id())
                .toList();
    }
}
