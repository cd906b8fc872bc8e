package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.sql.Sql;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;

/**
 * Validates a check on many tables, under locks that no query or write waits for. Each commit makes every prepared
 * statement on their root plan again, so it commits rarely.
 */
final class CheckValidation {
    /** Bounds how long autovacuum is kept off the tables that were read, and how much work an interruption undoes. */
    private static final Duration COMMIT_AFTER = Duration.ofSeconds(30);

    private CheckValidation() {}

    /** {@code afterEach} may throw to stop. */
    static void run(Sql session, List<String> tables, String check, Runnable afterEach) {
        Iterator<String> left = tables.iterator();
        while (left.hasNext()) {
            long began = System.nanoTime();
            session.transaction(sql -> {
                do {
                    sql.execute("ALTER TABLE %s VALIDATE CONSTRAINT %s".formatted(left.next(), ident(check)));
                    afterEach.run();
                } while (left.hasNext() && System.nanoTime() - began < COMMIT_AFTER.toNanos());
                return true;
            });
        }
    }
}
