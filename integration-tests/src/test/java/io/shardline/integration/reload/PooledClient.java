package io.shardline.integration.reload;

import com.zaxxer.hikari.HikariDataSource;
import io.shardline.integration.Deployment;
import io.shardline.testkit.Answer;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** An application on a HikariCP pool that retries nothing. Each of its statements goes through the gateway. */
final class PooledClient implements AutoCloseable {
    static final String ARCHIVE_READ = "SELECT count(*) FROM api_calls WHERE ts < now() - interval '1 day' AND id >= 0";
    private static final String HOT_LOOKUP = "SELECT count(*) FROM api_calls WHERE id = -1";
    private static final Duration PAUSE = Duration.ofMillis(50);

    final Queue<String> failures = new ConcurrentLinkedQueue<>();
    final AtomicLong statements = new AtomicLong();
    /** The rows with the id -2 whose commit succeeded. */
    final AtomicLong lateRows = new AtomicLong();

    private final HikariDataSource pool = new HikariDataSource();
    private final List<String> archivedRows;
    private final List<Thread> threads;
    private volatile boolean running = true;

    private interface Work {
        void on(Connection session) throws SQLException;
    }

    PooledClient(TestDatabase coordinator) {
        coordinator.execute(insert(-1, "now()"));
        archivedRows = coordinator.rows(ARCHIVE_READ);
        pool.setDataSource(coordinator.dataSource());
        pool.setMaximumPoolSize(6);
        threads = Stream.<Work>of(
                        session -> expect(session, HOT_LOOKUP, List.of("1")),
                        session -> expect(session, ARCHIVE_READ, archivedRows),
                        this::insertLate,
                        this::transact)
                .map(work -> new Thread(() -> repeat(work)))
                .toList();
        threads.forEach(Thread::start);
    }

    static String lateInsert(int id) {
        return insert(id, "'" + Deployment.PAST + "'");
    }

    private static String insert(int id, String time) {
        return "INSERT INTO api_calls VALUES (%s, %d, 1, 'eu', 'GET', '/', 200, 1, 1, 1)".formatted(time, id);
    }

    private void insertLate(Connection session) throws SQLException {
        expect(session, lateInsert(-2), List.of("1"));
        lateRows.incrementAndGet();
    }

    private void transact(Connection session) throws SQLException {
        session.setAutoCommit(false);
        expect(session, ARCHIVE_READ, archivedRows);
        expect(session, lateInsert(-2), List.of("1"));
        expect(session, HOT_LOOKUP, List.of("1"));
        session.commit();
        lateRows.incrementAndGet();
    }

    private void expect(Connection session, String statement, List<String> wanted) throws SQLException {
        statements.incrementAndGet();
        List<String> got = Answer.rows(session, statement);
        if (!got.equals(wanted)) {
            throw new SQLException(statement + " gave " + got);
        }
    }

    private void repeat(Work work) {
        while (running) {
            try (Connection session = pool.getConnection()) {
                work.on(session);
            } catch (SQLException e) {
                failures.add(e.getSQLState() + " " + e.getMessage());
            }
            LockSupport.parkNanos(PAUSE.toNanos());
        }
    }

    @Override
    public void close() throws InterruptedException {
        running = false;
        for (Thread thread : threads) {
            thread.join();
        }
        pool.close();
    }
}
