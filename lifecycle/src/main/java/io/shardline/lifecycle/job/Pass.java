package io.shardline.lifecycle.job;

import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TableRow;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.ShardChooser;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.lifecycle.rewrite.Throttle;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.shard.Shards;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One node's go at one request: what its plans and tasks share. */
public final class Pass {
    private final Site site;
    private final ArchiveReader archive;
    private final NodeRegistration presence;
    private final Throttle throttle;
    private final JobRequest request;
    private final Instant now;
    private final Map<String, Long> counts = Collections.synchronizedMap(new LinkedHashMap<>());
    private final Set<String> notes = new CopyOnWriteArraySet<>();
    private final Map<String, Object> remembered = new HashMap<>();
    private final Set<Integer> planned = ConcurrentHashMap.newKeySet();
    private final Set<String> settled = ConcurrentHashMap.newKeySet();
    private volatile boolean cancelled;

    Pass(Site site, ArchiveReader archive, NodeRegistration presence, Throttle throttle, JobRequest request) {
        this.site = site;
        this.archive = archive;
        this.presence = presence;
        this.throttle = throttle;
        this.request = request;
        this.now = site.clock().instant();
    }

    public Site site() {
        return site;
    }

    public ArchiveReader archive() {
        return archive;
    }

    public JobRequest request() {
        return request;
    }

    public boolean isDryRun() {
        return request.has(JobOption.DRY_RUN);
    }

    public PartitionPlanner planner(TablePolicy policy) {
        return new PartitionPlanner(policy, now);
    }

    public SuccessorBuilder build() {
        return new SuccessorBuilder(site, archive, throttle, this::checkCancelled);
    }

    /** The table, checked, enrolled and with its schema followed. Empty in a dry run if it is not enrolled yet. */
    public Optional<ManagedTable> table(TablePolicy policy) {
        if (isDryRun()) {
            return site.coordinator()
                    .get(sql -> TableRow.byRoot(sql, Enrolment.check(sql, policy)))
                    .map(ManagedTable::of);
        }
        return Optional.of(followed(Enrolment.ensure(site, policy)));
    }

    /**
     * As {@link #table}, but also a managed table that has gained something which we refuse. The caller must then take
     * no rows from the coordinator to a shard or into the archive.
     */
    public Optional<ManagedTable> tableEvenIfRefused(TablePolicy policy) {
        Optional<ManagedTable> refused = site.coordinator()
                .get(sql -> ManagedTable.named(sql, policy.name()))
                .filter(table -> refusals(table).any());
        if (refused.isEmpty()) {
            return table(policy);
        }
        site.coordinator()
                .run(sql -> Enrolment.checkSettings(sql, refused.get().row().root(), policy));
        return isDryRun() ? refused : refused.map(this::followed);
    }

    public UnsupportedFeatures refusals(ManagedTable table) {
        return site.coordinator()
                .get(sql -> UnsupportedFeatures.find(sql, table.row().root(), table.name()));
    }

    private ManagedTable followed(ManagedTable seen) {
        ManagedTable table = new SchemaFollower(site).catchUp(seen);
        table.requireReadable();
        return table;
    }

    /** Among the shards that are up and not drained, less any named here. */
    public ShardChooser placement(TablePolicy policy, String... avoided) {
        Map<String, String> excluded = new TreeMap<>(down());
        Stream.concat(drained().stream(), Stream.of(avoided))
                .forEach(shard -> excluded.put(shard, "Shard " + shard + " is drained; a move to it undoes that"));
        return new ShardChooser(
                policy,
                site.live().shards(),
                excluded,
                policy.placement() == TablePolicy.Placement.LEAST_BYTES
                        ? site.coordinator().get(Segments::bytesByShard)
                        : Map.of());
    }

    public List<String> drained() {
        return site.coordinator().get(sql -> sql.texts("SELECT name FROM shardline.drained_shard"));
    }

    /** As of the first time that this pass asked. */
    public Map<String, String> down() {
        return remember("down", site.shards()::down);
    }

    /** Fails at once, where waiting for a connection would take long for each of many tasks. */
    public void requireUp(Segment segment) {
        if (!segment.isFile() && !segment.isLocal()) {
            Shards.requireUp(segment.onShard(), down());
        }
    }

    public void requireGateway() {
        remember("gateway", () -> {
            presence.requireSharedStore();
            return true;
        });
    }

    /** Computes a value once for this pass. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public synchronized <T> T remember(String key, Supplier<T> compute) {
        Object known = remembered.get(key);
        if (known == null) {
            known = compute.get();
            remembered.put(key, known);
        }
        return (T) known;
    }

    /** Adds to a figure of the summary. */
    public void count(String what, long howMany) {
        counts.merge(what, howMany, Long::sum);
    }

    /** True only for the first call about this table. */
    public boolean isFirstPlanFor(ManagedTable table) {
        return planned.add(table.id());
    }

    /** Adds a sentence to the summary, once. */
    public void note(String sentence) {
        notes.add(sentence);
    }

    /** Whether the task with this name has failed, or has run and does not repeat. */
    public boolean isSettled(String task) {
        return settled.contains(task);
    }

    void settle(String task) {
        settled.add(task);
    }

    /** The end of the summary: the counts, then the notes. */
    String figures() {
        return Stream.concat(
                        counts.entrySet().stream().map(count -> ", " + count.getKey() + ": " + count.getValue()),
                        notes.stream().map(note -> ". " + note))
                .collect(joining());
    }

    void cancel() {
        cancelled = true;
    }

    boolean isCancelled() {
        return cancelled;
    }

    public void checkCancelled() {
        if (cancelled) {
            throw ShardlineException.Kind.FAILED.error("The job was cancelled", "");
        }
    }
}
