package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.RowGroupFiller;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.archive.Split;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Reads the tables of a rewrite into its file, one after another. The write detector makes one snapshot needless. */
public final class HotTableReader {
    private final Database coordinator;
    private final Shards shards;
    private final String sessionPrefix;
    private final YieldingRead yielding;

    public HotTableReader(Database coordinator, Shards shards, String installation, Duration lockTimeout) {
        this.coordinator = coordinator;
        this.shards = shards;
        sessionPrefix = "shardline export " + installation + " lease ";
        yielding = new YieldingRead(
                lockTimeout,
                YieldingRead.To.THE_APPLICATION,
                "The export gave way to a statement that was waiting for it",
                "Try again");
    }

    /** Returns the size that the rows have in their tables. */
    long read(Rewrite rewrite, RowGroupFiller file) {
        List<Segment> sources = rewrite.plan().sources();
        endStalledExports(rewrite, sources.stream().map(Segment::onShard).collect(toSet()));
        Supplier<Long> all = () -> read(rewrite, new HashMap<>(), file);
        // DDL on the root locks the coordinator's own tables too, but not those on other shards.
        return sources.stream().anyMatch(Segment::isLocal)
                ? yielding.run(coordinator, sessionName(rewrite), all)
                : all.get();
    }

    /** Begins a transaction on each shard that has none yet, and then reads all the tables in the order of time. */
    private long read(Rewrite rewrite, Map<String, Sql> transactions, RowGroupFiller file) {
        List<Split.OnShard> tables = rewrite.snapshot().shardTables();
        Optional<String> next = tables.stream()
                .map(table -> table.segment().onShard())
                .filter(shard -> !transactions.containsKey(shard))
                .min(Comparator.naturalOrder());
        if (next.isEmpty()) {
            tables.forEach(table ->
                    copy(requireNonNull(transactions.get(table.segment().onShard())), rewrite, table, file));
            return 0;
        }
        return shards.get(next.get())
                .get(session -> session.transaction(sql -> {
                    transactions.put(next.get(), sql);
                    return prepare(sql, rewrite, next.get()) + read(rewrite, transactions, file);
                }));
    }

    /** Returns the size that the rows have in that shard's tables. */
    private long prepare(Sql transaction, Rewrite rewrite, String shard) {
        List<Split.OnShard> tables = rewrite.snapshot().shardTables().stream()
                .filter(table -> table.segment().onShard().equals(shard))
                .toList();
        // A scan then starts at the first page and goes in order, so the rows come roughly in the order of time.
        return transaction.number(
                """
                SELECT sum(pg_total_relation_size(name::regclass) * share)::bigint, set_config('application_name', ?, true),
                       set_config('synchronize_seqscans', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)
                FROM unnest(?::text[], ?::float8[]) tables (name, share)
                """,
                sessionName(rewrite),
                tables.stream().map(table -> table.segment().name()).toArray(String[]::new),
                tables.stream()
                        .mapToDouble(
                                table -> table.range().shareOf(table.segment().range()))
                        .toArray());
    }

    private static void copy(Sql transaction, Rewrite rewrite, Split.OnShard table, RowGroupFiller file) {
        Segment source = table.segment();
        String from = table.isWhole()
                ? source.name()
                : source.name() + " WHERE " + rewrite.table().within(table.range());
        List<String> columns = PartitionFileWriter.names(rewrite.table(), column -> column.quotedIn(source));
        transaction.copying(connection -> file.addQuery(connection, columns, from));
    }

    /**
     * A stalled worker's COPY would hold its lock on the source for ever. So each export names its session after its
     * lease, and ends those whose lease is older than its own and has lapsed.
     */
    private void endStalledExports(Rewrite rewrite, Set<String> onShards) {
        long[] live = coordinator.get(Leases::liveTokens);
        for (String shard : onShards) {
            shards.get(shard)
                    .run(sql -> sql.execute("""
                    SELECT pg_terminate_backend(pid) FROM pg_stat_activity,
                    LATERAL (SELECT CASE WHEN starts_with(application_name, ?) THEN split_part(application_name, ' ', 5)::bigint END) lease (token)
                    WHERE usename = current_user AND datname = current_database() AND token < ? AND token <> ALL (?)
                    """, sessionPrefix, rewrite.lease().token(), live));
        }
    }

    private String sessionName(Rewrite rewrite) {
        return sessionPrefix + rewrite.lease().token();
    }
}
