package io.shardline.lifecycle.rewrite;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.Shards;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongConsumer;

/** Writes a partition's rows into a local Parquet file. */
public final class PartitionFileWriter {
    private final Database coordinator;
    private final Shards shards;
    private final RowStaging staging;
    private final String installation;
    private final YieldingRead yielding;

    public PartitionFileWriter(
            Database coordinator, Shards shards, RowStaging staging, String installation, Duration lockTimeout) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.staging = staging;
        this.installation = installation;
        yielding = new YieldingRead(
                lockTimeout,
                YieldingRead.To.THE_APPLICATION,
                "The export gave way to a statement that was waiting for it",
                "Try again");
    }

    /**
     * @param sourceBytes the size that the rows had as a PostgreSQL table
     * @param lateRows how many late rows the file took in
     * @param erased how many rows were left out
     */
    record Result(WrittenFile written, long sourceBytes, long lateRows, long erased) {}

    Result write(Rewrite rewrite, Path path) {
        if (!rewrite.partition().isHot()) {
            return fromFile(rewrite, path);
        }
        // DDL on the root locks the coordinator's own tables too, but not those on other shards.
        return rewrite.source().isLocal()
                ? yielding.run(coordinator, sessionName(rewrite), () -> fromTable(rewrite, path))
                : fromTable(rewrite, path);
    }

    private Result fromTable(Rewrite rewrite, Path path) {
        try (Sql session = shards.get(rewrite.source().onShard()).borrow()) {
            return session.transaction(sql -> fromTable(sql, rewrite, path));
        }
    }

    private Result fromTable(Sql transaction, Rewrite rewrite, Path path) {
        Segment source = rewrite.source();
        TimeRange range = rewrite.partition().range();
        endEarlierExports(transaction, rewrite);
        // The scan then starts at the first page and goes in order, so the rows come roughly in the order of time.
        transaction.execute("SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0");
        double share = (double) secondsIn(range) / Math.max(1, secondsIn(source.range()));
        long bytes = (long) (share * transaction.number("SELECT pg_total_relation_size(?::regclass)", source.name()));
        String from = source.range().equals(range)
                ? source.name()
                : source.name() + " WHERE " + rewrite.table().within(range);
        ExportRequest request = request(rewrite, from, column -> column.quotedIn(source));
        return new Result(export(transaction, request, path, rewrite.onBytes()), bytes, 0, 0);
    }

    /**
     * A stalled worker's COPY would hold its lock on the source for ever. So each export names its session after the
     * partition and the file, and ends those that write an older file of the partition.
     */
    private void endEarlierExports(Sql transaction, Rewrite rewrite) {
        transaction.execute(
                """
                SELECT set_config('application_name', ?, true);
                SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND datname = current_database()
                AND CASE WHEN starts_with(application_name, ?) THEN split_part(application_name, ' ', 5)::bigint < ? END
                """,
                sessionName(rewrite),
                sessionPrefix(rewrite),
                rewrite.successor().id());
    }

    private String sessionName(Rewrite rewrite) {
        return sessionPrefix(rewrite) + rewrite.successor().id();
    }

    private String sessionPrefix(Rewrite rewrite) {
        return "shardline export " + installation + " " + rewrite.partition().id() + " ";
    }

    private static long secondsIn(TimeRange range) {
        return Duration.between(range.start(), range.end()).toSeconds();
    }

    private Result fromFile(Rewrite rewrite, Path path) {
        try (Sql session = coordinator.connect()) {
            return session.transaction(sql -> fromFile(sql, rewrite, path));
        }
    }

    private Result fromFile(Sql transaction, Rewrite rewrite, Path path) {
        ManagedTable table = rewrite.table();
        long late = staging.load(transaction, table, rewrite.partition(), rewrite.onBytes());
        long erased = rewrite.target() instanceof RewriteTarget.ErasedFile erasure
                ? staging.erase(transaction, table, erasure.where())
                : 0;
        long sourceBytes = Segments.sourceBytes(transaction, rewrite.source().id());
        String order = late == 0
                ? ""
                : " ORDER BY shardline_rewrite." + ident(table.shape().key().name());
        ExportRequest request = request(rewrite, RowStaging.TABLE + order, column -> ident(column.name()));
        return new Result(export(transaction, request, path, rewrite.onBytes()), sourceBytes, late, erased);
    }

    private static WrittenFile export(Sql sql, ExportRequest request, Path path, LongConsumer onBytes) {
        return sql.copying(connection -> Exporter.export(connection, request, path, onBytes));
    }

    private static ExportRequest request(Rewrite rewrite, String from, Function<Column, String> name) {
        ManagedTable table = rewrite.table();
        List<Column> columns = table.shape().stored();
        // A table is only roughly in the order of its key. In exact order, times and ids compress better.
        List<Integer> order = new ArrayList<>(columnIds(table, rewrite.policy().sortBy()));
        order.add(table.shape().keyId());
        return new ExportRequest(
                table.name(),
                rewrite.successor().id(),
                rewrite.partition().range().start(),
                rewrite.partition().range().end(),
                columns.stream().map(Column::spec).toList(),
                columns.stream().map(name).toList(),
                from,
                order,
                columnIds(table, rewrite.policy().bloom()));
    }

    private static List<Integer> columnIds(ManagedTable table, List<String> names) {
        return names.stream().map(name -> column(table, name).id()).toList();
    }

    private static Column column(ManagedTable table, String name) {
        return table.shape()
                .named(name)
                .orElseThrow(() -> Kind.BAD_INPUT.error(
                        table.name() + " has no column " + name, "Correct its sort-by or bloom setting"));
    }
}
