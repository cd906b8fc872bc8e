package io.shardline.ingest;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.ingest.format.InputRow;
import io.shardline.ingest.format.Position;
import io.shardline.lifecycle.Site;
import io.shardline.support.DatabaseException;
import io.shardline.table.Column;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Function;

/** Sends each row to its partition: straight to the shard where that is safe, else through the root. */
final class RowRouter {
    private static final int BATCH_BYTES = 512 << 10;
    private static final int WAITING_BYTES = 8 << 20;
    private static final String UNDEFINED_TABLE = "42P01";

    private final Site site;
    private final IngestTarget target;
    private final ShardWriters lanes;
    private final NavigableMap<Instant, PartitionRoute> routes = new TreeMap<>();
    private long waitingBytes;

    RowRouter(Site site, IngestTarget target, ShardWriters lanes) {
        this.site = site;
        this.target = target;
        this.lanes = lanes;
    }

    static Optional<Partition> partitionAt(Sql sql, IngestTarget target, Instant time) {
        return Partitions.overlapping(sql, target.table().id(), new TimeRange(time, time.plusSeconds(1))).stream()
                .filter(partition -> partition.state() != Partition.State.EXPIRED)
                .findFirst();
    }

    void add(InputRow row, Instant time) {
        Map.Entry<Instant, PartitionRoute> before = routes.floorEntry(time);
        PartitionRoute route =
                before != null && before.getValue().range().contains(time) ? before.getValue() : open(row, time);
        CopyBatch batch = route.waiting();
        waitingBytes -= batch.bytes();
        batch.add(row, target.inputs().size());
        waitingBytes += batch.bytes();
        if (batch.bytes() >= BATCH_BYTES) {
            send(route);
        } else if (waitingBytes >= WAITING_BYTES) {
            routes.values().forEach(this::send);
        }
    }

    /** Returns once every row has been accepted; none is committed. */
    List<PartitionRoute> finish() {
        routes.values().forEach(this::send);
        lanes.all().values().forEach(ShardWriter::sql);
        return List.copyOf(routes.values());
    }

    private PartitionRoute open(InputRow row, Instant time) {
        Partition partition = site.coordinator()
                .get(sql -> partitionAt(sql, target, time))
                .orElseThrow(() -> new NoPartition(target, row));
        Segment segment = partition.segment();
        PartitionRoute route = mayGoDirect(partition) && secure(partition)
                ? new PartitionRoute(partition.range(), segment.onShard(), copyInto(segment.name(), Column::remoteName))
                : new PartitionRoute(
                        partition.range(),
                        Segment.LOCAL,
                        copyInto(target.table().name(), Column::name));
        routes.put(partition.range().start(), route);
        return route;
    }

    private boolean mayGoDirect(Partition partition) {
        Segment segment = partition.segment();
        return target.direct()
                && partition.isPlainlyHot()
                && !segment.isLocal()
                && segment.shapeVersion() == target.table().row().shapeVersion();
    }

    /**
     * Locks the shard's table, and only then checks the catalog. Whoever marks the partition later must wait for our
     * commit before watching it, and so copies our rows.
     */
    private boolean secure(Partition partition) {
        Segment segment = partition.segment();
        Sql shard = lanes.to(segment.onShard()).sql();
        site.faults().reach("before ingest lock");
        boolean secured;
        try {
            shard.execute("SAVEPOINT route; LOCK TABLE ONLY " + segment.name() + " IN ROW EXCLUSIVE MODE");
            secured = site.coordinator()
                    .get(sql -> target.table().isCurrent(sql)
                            && partitionAt(sql, target, partition.range().start())
                                    .filter(now ->
                                            now.isPlainlyHot() && now.segment().id() == segment.id())
                                    .isPresent());
        } catch (DatabaseException e) {
            if (!e.sqlState().equals(UNDEFINED_TABLE)) {
                throw e;
            }
            secured = false;
        }
        shard.execute(secured ? "RELEASE route" : "ROLLBACK TO route; RELEASE route");
        return secured;
    }

    private String copyInto(String relation, Function<Column, String> name) {
        return target.columns().stream()
                .map(column -> ident(name.apply(column)))
                .collect(joining(", ", "COPY " + relation + " (", ") FROM STDIN"));
    }

    private void send(PartitionRoute route) {
        if (route.waiting().rows() == 0) {
            return;
        }
        CopyBatch batch = route.take();
        waitingBytes -= batch.bytes();
        ShardWriter lane = lanes.to(route.lane());
        lane.submit(sql -> {
            try {
                batch.copy(sql, route.copy(), 0, batch.rows());
            } catch (DatabaseException e) {
                throw BadRowFinder.isAboutData(e) ? blame(lane, sql, route, batch, e) : e;
            }
        });
    }

    private RuntimeException blame(
            ShardWriter lane, Sql sql, PartitionRoute route, CopyBatch batch, DatabaseException failure) {
        Rejection rejection = new Rejection(target, failure);
        OptionalInt row = rejection.row();
        if (row.isPresent() && row.getAsInt() < batch.rows()) {
            return rejection.at(Position.describe(batch.position(row.getAsInt())), null);
        }
        lane.startOver();
        return BadRowFinder.first(sql, 0, batch.rows(), (from, to) -> batch.copy(sql, route.copy(), from, to))
                .map(culprit -> new Rejection(target, culprit.failure())
                        .at(Position.describe(batch.position(culprit.index())), null))
                .orElseGet(() -> rejection.at(
                        Position.describe(batch.position(0)) + " to "
                                + Position.describe(batch.position(batch.rows() - 1)),
                        null));
    }
}
