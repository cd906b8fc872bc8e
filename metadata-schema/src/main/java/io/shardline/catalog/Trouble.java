package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Instant;
import java.util.List;

/** Something that an operator should look at. */
public record Trouble(String subject, String message, Instant since) {
    public static List<Trouble> all(Sql sql) {
        return sql.list(
                "SELECT * FROM shardline.trouble ORDER BY since",
                row -> new Trouble(row.text("subject"), row.text("message"), row.time("since")));
    }

    public static void report(Sql sql, String subject, String message) {
        sql.execute(
                "INSERT INTO shardline.trouble VALUES (?, ?) ON CONFLICT (subject) DO UPDATE SET message = excluded.message",
                subject,
                message);
    }

    /** Clears a subject and those that add words to it, as "archive public.events" does to "archive". */
    public static void clearWithParts(Sql sql, String subject) {
        sql.execute(
                "DELETE FROM shardline.trouble WHERE subject = ? OR starts_with(subject, ? || ' ')", subject, subject);
    }

    public static void clear(Sql sql, String subject) {
        sql.execute("DELETE FROM shardline.trouble WHERE subject = ?", subject);
    }
}
