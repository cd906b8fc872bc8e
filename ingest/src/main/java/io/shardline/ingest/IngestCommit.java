package io.shardline.ingest;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.support.DatabaseException;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends a request whose rows have all been accepted. Its locks keep each partition where it is until then. So another
 * attempt with the same key has either committed already, and its receipts can be read, or writes them to the same
 * server, where their primary key lets only one of the two through.
 */
record IngestCommit(Site site, IngestTarget target, ShardWriters lanes, List<PartitionRoute> routes) {
    private static final Logger LOG = LoggerFactory.getLogger(IngestCommit.class);
    private static final String UNIQUE_VIOLATION = "23505";

    /** Where receipts go: through which lane, into which table, and so to which shard. */
    private record Place(String lane, String table, String shard) {}

    void withKey(Receipts receipts, String key, String digest, @Nullable String defaultTime, long rows) {
        Map<Place, List<TimeRange>> places = routes.stream()
                .collect(groupingBy(
                        route -> placeOf(route, receipts),
                        () -> new TreeMap<>(Comparator.comparing(Place::shard).thenComparing(Place::table)),
                        mapping(PartitionRoute::range, toList())));
        KeyedRequest ours = new KeyedRequest(
                target.table().id(),
                key,
                UUID.randomUUID().toString(),
                digest,
                defaultTime,
                places.keySet().stream().map(Place::shard).distinct().toList(),
                rows,
                false);
        KeyedRequest request =
                site.faults().around("announce ingest", () -> site.coordinator().get(ours::announce));
        request.requireDigest(digest);
        if (!request.id().equals(ours.id())) {
            TimeRangeSet stored = receipts.of(request);
            if (!Objects.equals(request.defaultTime(), defaultTime)
                    || routes.stream()
                            .anyMatch(route -> stored.contains(route.range().start()))) {
                throw overtaken(key);
            }
        }
        try {
            places.forEach(
                    (place, ranges) -> Receipts.write(lanes.to(place.lane()).sql(), place.table(), request, ranges));
        } catch (DatabaseException e) {
            throw e.sqlState().equals(UNIQUE_VIOLATION) ? overtaken(key) : e;
        }
        commitAll(true);
        try {
            site.faults().run("finish ingest", () -> site.coordinator().run(request::markDone));
        } catch (ShardlineException e) {
            LOG.info("A retry of {} will go by its receipts: {}", key, Redaction.messageOf(e));
        }
    }

    void withoutKey() {
        commitAll(false);
    }

    /** A partition that was written through the root may have been swapped just before, but cannot be since. */
    private Place placeOf(PartitionRoute route, Receipts receipts) {
        if (route.isDirect()) {
            return new Place(route.lane(), receipts.on(route.lane()), route.lane());
        }
        Segment segment = RowRouter.partitionAt(
                        lanes.root().sql(), target, route.range().start())
                .orElseThrow(() -> Kind.BUSY.error(route.range() + " has just expired", "Try again"))
                .segment();
        return new Place(route.lane(), receipts.beside(segment), Receipts.shardOf(segment));
    }

    private void commitAll(boolean keyed) {
        lanes.all().forEach((shard, lane) -> {
            try {
                site.faults().run("commit ingest", lane::commit);
            } catch (RuntimeException e) {
                throw new PartialCommit(
                        shard,
                        new PartialCommit.Outcome(
                                ranges(shard, order -> order < 0),
                                ranges(shard, order -> order == 0),
                                ranges(shard, order -> order > 0)),
                        keyed,
                        e);
            }
        });
    }

    private List<TimeRange> ranges(String failed, IntPredicate order) {
        return new TimeRangeSet(routes.stream()
                        .filter(route -> order.test(ShardWriters.ORDER.compare(route.lane(), failed)))
                        .map(PartitionRoute::range)
                        .toList())
                .joined();
    }

    private static ShardlineException overtaken(String key) {
        return Kind.BUSY.error(
                "Another request with the key " + key + " came first", "Send this one again to see it through");
    }
}
