package io.shardline.lifecycle.deadlock;

import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.support.ShardlineException;
import io.shardline.support.Threads;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends deadlocks that span servers, by cancelling one waiting statement of each. Every node looks, so that none's death
 * delays this. They agree on the victim without talking, since the choice depends on the waits alone.
 */
public final class DeadlockDetector implements AutoCloseable {
    public static final Duration PERIOD = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(DeadlockDetector.class);

    /** A server that takes longer is left out, so that it does not hold up what happens among the others. */
    private static final Duration ANSWER_TIME = Duration.ofMillis(900);

    /** A statement that waits on another server has a snapshot here, which any role can see. */
    private static final String ANY_STATEMENT = """
            SELECT true FROM pg_stat_activity
            WHERE datname = current_database() AND backend_xmin IS NOT NULL AND pid <> pg_backend_pid()
               OR application_name ^@ '%s' LIMIT 1
            """.formatted(LockWait.FOR_REQUEST);

    private final Database coordinator;
    private final Shards shards;

    private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("deadlocks"));
    private final Set<String> beingAsked = ConcurrentHashMap.newKeySet();

    public DeadlockDetector(Database coordinator, Shards shards) {
        this.coordinator = coordinator;
        this.shards = shards;
    }

    /** A statement for each of the transactions that one request has on several servers, to show that they are one. */
    public static String newRequestLabel() {
        return "SET LOCAL application_name = '" + LockWait.FOR_REQUEST + UUID.randomUUID() + "'";
    }

    /** Looks for deadlocks once. While no statement runs, that takes one small query on the coordinator. */
    public void check() {
        if (!coordinator.get(sql -> sql.test(ANY_STATEMENT))
                || !askAll((server, sql) -> LockWait.anyAcrossServers(sql)).contains(true)) {
            return;
        }
        Map<Integer, String> requests = coordinator.get(DeadlockDetector::requests);
        Set<LockWait> waits = readWaits();
        if (new WaitGraph(waits, requests).victims().isEmpty()) {
            return;
        }
        // The servers were read at different times. Only waits that are still the same were surely there all at once.
        waits.retainAll(readWaits());
        coordinator.run(CoordinatorIdentity::requireSameDatabase);
        WaitGraph graph = new WaitGraph(waits, requests);
        for (LockWait victim : graph.victims()) {
            if (shards.get(victim.waiter().server()).get(victim::cancel)) {
                LOG.warn(
                        "Ended a deadlock across servers: cancelled the statement of {}, which waited on shard {} for {}",
                        graph.transactionOf(victim.waiter()),
                        victim.waiter().server(),
                        graph.transactionOf(victim.blocker()));
            }
        }
    }

    private static Map<Integer, String> requests(Sql sql) {
        return sql
                .list(
                        "SELECT pid, application_name FROM pg_stat_activity WHERE usename = session_user AND application_name ^@ ?",
                        row -> Map.entry(row.integer("pid"), row.text("application_name")),
                        LockWait.FOR_REQUEST)
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private Set<LockWait> readWaits() {
        Set<LockWait> waits = new HashSet<>();
        askAll((server, sql) -> LockWait.read(sql, server, shards.schemaOn(server)))
                .forEach(waits::addAll);
        return waits;
    }

    /** The answers of the servers that give one in time. A server that still owes an answer is not asked again. */
    private <T> List<T> askAll(BiFunction<String, Sql, T> question) {
        List<CompletableFuture<Optional<T>>> answers = new ArrayList<>();
        for (String server : shards.names()) {
            if (beingAsked.add(server)) {
                answers.add(CompletableFuture.supplyAsync(() -> ask(server, question), threads)
                        .completeOnTimeout(Optional.empty(), ANSWER_TIME.toMillis(), TimeUnit.MILLISECONDS));
            }
        }
        return answers.stream().flatMap(answer -> answer.join().stream()).toList();
    }

    private <T> Optional<T> ask(String server, BiFunction<String, Sql, T> question) {
        try {
            return Optional.of(shards.get(server).get(sql -> question.apply(server, sql)));
        } catch (ShardlineException e) {
            LOG.debug("Cannot read the lock waits of shard {}", server, e);
            return Optional.empty();
        } finally {
            beingAsked.remove(server);
        }
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
