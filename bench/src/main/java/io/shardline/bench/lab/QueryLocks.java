package io.shardline.bench.lab;

import io.shardline.testkit.Answer;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** What queries on a table with the key {@code ts} ask of the server's lock table. */
public record QueryLocks(TestDatabase database, String table) {
    /** PostgreSQL prunes this query only when it runs it, so it plans and locks every partition. */
    public String recent() {
        return "SELECT count(*) FROM " + table + " WHERE ts > now() - interval '1 hour'";
    }

    public long ofRecent() {
        return locksOf(recent());
    }

    /** The locks of {@link #recent}, less those of a query that the planner prunes to the hot partitions. */
    public long forHistory() {
        String firstHot = database.value(
                "SELECT min(range_start) FROM shardline.partitions WHERE state = 'hot' AND table_name = 'public.%s'"
                        .formatted(table));
        return ofRecent() - locksOf(recent() + " AND ts >= '" + firstHot + "'");
    }

    /**
     * Runs {@link #recent} in this many transactions that stay open, and then inserts a row for the present and rolls it
     * back. Returns the errors.
     */
    public List<String> errorsOf(int sessions) throws SQLException {
        List<Connection> open = new ArrayList<>();
        List<Answer> answers = new ArrayList<>();
        try {
            for (int session = 0; session <= sessions; session++) {
                open.add(database.connect());
                String sql = session < sessions ? recent() : "INSERT INTO " + table + " (ts, id) VALUES (now(), -1)";
                answers.add(Answer.of(open.get(session), "BEGIN; " + sql));
            }
        } finally {
            for (Connection session : open) {
                session.close();
            }
        }
        return answers.stream()
                .filter(answer -> answer.sqlState() != null)
                .map(answer -> answer.sqlState() + " " + answer.message())
                .toList();
    }

    private long locksOf(String query) {
        return database.number(query + "; SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()");
    }
}
