package io.shardline.scheduler.demo;

import io.shardline.testkit.Answer;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** An application: one session inserts live events into the table and its twin, another compares queries on the past. */
final class DemoTraffic implements AutoCloseable {
    private static final String EVENT = """
            INSERT INTO %s VALUES ('%s', %d, 'WatchEvent', true, 42, '{"login": "demo"}', '{"name": "demo/demo"}', NULL, '{"action": "started"}')""";
    private static final List<String> QUERIES = List.of(
            "SELECT event_type, count(*) FROM {t} WHERE %s GROUP BY 1",
            "SELECT payload ->> 'action', max(repo_id) FROM {t} WHERE %s GROUP BY 1",
            "SELECT * FROM {t} WHERE %s ORDER BY created_at DESC, event_id LIMIT 5");
    private static final AtomicLong EVENT_IDS = new AtomicLong();

    final AtomicLong inserts = new AtomicLong();
    final AtomicLong queries = new AtomicLong();
    final AtomicLong slowestInsertNanos = new AtomicLong();
    final Queue<String> failures = new ConcurrentLinkedQueue<>();

    private final Twin twin;
    private final Instant start;
    private final int hours;
    private final Random random = new Random(1);
    private final List<Thread> sessions;
    private volatile boolean running = true;

    private interface Action {
        void on(Connection connection) throws SQLException;
    }

    /** Queries stay within the {@code hours} from {@code start}, where nothing is written. */
    DemoTraffic(Twin twin, Instant start, int hours, Duration pause) {
        this.twin = twin;
        this.start = start;
        this.hours = hours;
        sessions = Stream.<Action>of(this::insert, this::query)
                .map(action -> new Thread(() -> repeat(action, pause)))
                .toList();
        sessions.forEach(Thread::start);
    }

    private void insert(Connection connection) throws SQLException {
        Instant now = Instant.now();
        long id = EVENT_IDS.incrementAndGet();
        long before = System.nanoTime();
        Answer.rows(connection, EVENT.formatted(twin.table(), now, id));
        // The first one also opens the session's connection to its shard.
        if (inserts.getAndIncrement() > 0) {
            slowestInsertNanos.accumulateAndGet(System.nanoTime() - before, Math::max);
        }
        Answer.rows(connection, EVENT.formatted(twin.twin(), now, id));
    }

    private void query(Connection connection) throws SQLException {
        Instant from = start.plus(Duration.ofHours(random.nextInt(hours - 2)));
        String range = "created_at >= '%s' AND created_at < '%s'".formatted(from, from.plus(Duration.ofHours(2)));
        Answer answer = twin.assertSameAnswer(
                connection, QUERIES.get(random.nextInt(QUERIES.size())).formatted(range));
        if (answer.sqlState() != null) {
            throw new SQLException(answer.message());
        }
        queries.incrementAndGet();
    }

    private void repeat(Action action, Duration pause) {
        try (Connection connection = twin.database().connect()) {
            while (running) {
                action.on(connection);
                Thread.sleep(pause.toMillis());
            }
        } catch (SQLException | AssertionError | InterruptedException e) {
            failures.add(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public void close() throws InterruptedException {
        running = false;
        for (Thread session : sessions) {
            session.join();
        }
    }
}
