package io.shardline.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.testkit.Answer;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** Sessions that each repeat something until closed. Closing fails if any of them did. */
public final class Traffic implements AutoCloseable {
    /** One go; {@code turn} counts from 0. */
    public interface Turn {
        void take(Connection session, int turn) throws SQLException;
    }

    private final TestDatabase database;
    private final List<Thread> threads = new ArrayList<>();
    private final List<AtomicInteger> turns = new ArrayList<>();
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private volatile boolean stopped;

    public Traffic(TestDatabase database) {
        this.database = database;
    }

    /** Returns once it has had its first turn. */
    public Traffic repeat(Turn turn) {
        AtomicInteger count = new AtomicInteger();
        Thread thread = new Thread(() -> {
            try (Connection session = database.connect()) {
                while (!stopped) {
                    turn.take(session, count.get());
                    count.incrementAndGet();
                    // Paces the load, so that two cores have time for the work under test.
                    Thread.sleep(5);
                }
            } catch (SQLException | InterruptedException | RuntimeException | AssertionError e) {
                failures.add(e);
            }
        });
        threads.add(thread);
        turns.add(count);
        thread.start();
        await().pollInterval(Duration.ofMillis(5))
                .atMost(Duration.ofMinutes(1))
                .until(() -> count.get() > 0 || !failures.isEmpty());
        return this;
    }

    /** Repeats a statement on a table and its twin in one transaction. {@code {n}} is the turn. */
    public Traffic write(Twin twin, String statement) {
        return repeat((session, turn) -> {
            String sql = statement.replace("{n}", Integer.toString(turn));
            Answer.rows(
                    session,
                    "BEGIN; " + sql.replace("{t}", twin.table()) + "; " + sql.replace("{t}", twin.twin()) + "; COMMIT");
        });
    }

    /** Repeats a query whose answer must stay what it is now. */
    public Traffic read(String query) {
        List<String> expected = database.rows(query);
        return repeat((session, turn) -> assertThat(Answer.rows(session, query)).isEqualTo(expected));
    }

    /** Waits until every session has had a whole further turn. */
    public void awaitTurns() {
        for (AtomicInteger count : turns) {
            int seen = count.get();
            await().pollInterval(Duration.ofMillis(5))
                    .atMost(Duration.ofMinutes(1))
                    .until(() -> count.get() > seen + 1 || !failures.isEmpty());
        }
    }

    @Override
    public void close() throws InterruptedException {
        awaitTurns();
        stopped = true;
        for (Thread thread : threads) {
            thread.join();
        }
        if (!failures.isEmpty()) {
            throw new AssertionError("The traffic failed: " + failures, failures.get(0));
        }
    }
}
