package io.shardline.ingest;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Proof that a request's rows for a range are stored. A receipt is written in the same transaction as those rows, on the
 * server that holds them, and stays there when the partition moves on.
 */
public final class Receipts {
    /** The coordinator's own, for local partitions and late rows. */
    public static final String TABLE = "shardline.ingest_receipt";

    /** The schema in which the gateway offers {@link #TABLE}, for inserts only. */
    public static final String GATEWAY_SCHEMA = "ingest";

    private static final String COLUMNS = "request uuid, range_start timestamptz, range_end timestamptz";
    private static final Duration UPKEEP_EVERY = Duration.ofHours(1);

    /** Longer than its request, which would otherwise seem never to have been stored. */
    private static final Duration KEPT_FOR = KeyedRequest.REMEMBERED_FOR.multipliedBy(2);

    private final Site site;
    private final Map<String, Instant> upkeepDue = new ConcurrentHashMap<>();

    Receipts(Site site) {
        this.site = site;
    }

    /** The shard whose table has the receipts for rows in this segment. */
    static String shardOf(Segment segment) {
        return segment.isFile() ? Segment.LOCAL : segment.onShard();
    }

    /** The table, as its own shard calls it. */
    String on(String shard) {
        if (shard.equals(Segment.LOCAL)) {
            return TABLE;
        }
        String table = site.shards().schemaOn(shard) + ".ingest_receipt";
        upkeep(shard, table, sql -> {
            sql.execute(
                    "CREATE TABLE IF NOT EXISTS %s (%s, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (request, range_start))"
                            .formatted(table, COLUMNS));
            forgetOld(sql, table);
        });
        return table;
    }

    /** The table as the coordinator reaches it: by the same connection, and so in the same transaction, as the segment. */
    String beside(Segment segment) {
        if (segment.isLocal()) {
            return TABLE;
        }
        on(shardOf(segment));
        String server = segment.isFile() ? ArchiveRun.SERVER : Shards.serverOf(segment.onShard());
        String schema = segment.isFile() ? GATEWAY_SCHEMA : site.shards().schemaOn(segment.onShard());
        String table = ident("shardline", segment.isFile() ? "late_receipt" : "receipt_on_" + segment.onShard());
        upkeep(
                Segment.LOCAL,
                table,
                sql -> sql.execute(
                        "CREATE FOREIGN TABLE IF NOT EXISTS %s (%s) SERVER %s OPTIONS (schema_name %s, table_name %s)"
                                .formatted(
                                        table,
                                        COLUMNS,
                                        ident(server),
                                        literal(schema),
                                        literal(segment.isFile() ? "receipt" : "ingest_receipt"))));
        return table;
    }

    static void write(Sql transaction, String table, KeyedRequest request, List<TimeRange> ranges) {
        transaction.execute(
                "INSERT INTO " + table
                        + " (request, range_start, range_end) SELECT ?, * FROM unnest(?::timestamptz[], ?::timestamptz[])",
                UUID.fromString(request.id()),
                ranges.stream().map(range -> range.start().toString()).toArray(String[]::new),
                ranges.stream().map(range -> range.end().toString()).toArray(String[]::new));
    }

    /** Fails while any shard that may have one cannot be asked. */
    TimeRangeSet of(KeyedRequest request) {
        return new TimeRangeSet(request.shards().stream()
                .flatMap(shard -> {
                    String query = "SELECT range_start, range_end FROM " + on(shard) + " WHERE request = ?::uuid";
                    return site
                            .shards()
                            .get(shard)
                            .get(sql -> sql.list(
                                    query,
                                    row -> new TimeRange(row.time("range_start"), row.time("range_end")),
                                    request.id()))
                            .stream();
                })
                .toList());
    }

    void expire() {
        upkeep(Segment.LOCAL, TABLE, sql -> {
            KeyedRequest.forgetOld(sql);
            forgetOld(sql, TABLE);
        });
    }

    private static void forgetOld(Sql sql, String table) {
        sql.execute("DELETE FROM " + table + " WHERE created_at < now() - ?::interval", KEPT_FOR);
    }

    private void upkeep(String shard, String table, Consumer<Sql> work) {
        Instant now = site.clock().instant();
        String subject = shard + " " + table;
        if (now.isAfter(upkeepDue.getOrDefault(subject, Instant.MIN))) {
            site.shards().get(shard).atomically(sql -> {
                sql.execute("SELECT pg_advisory_xact_lock(hashtext('shardline receipts'))");
                work.accept(sql);
            });
            upkeepDue.put(subject, now.plus(UPKEEP_EVERY));
        }
    }
}
