package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Numbered requests to all nodes to drop deleted files from their read caches. */
public final class PurgeRequests {
    private PurgeRequests() {}

    /** Returns the new request's number. */
    public static long add(Sql sql) {
        return sql.number("UPDATE shardline.installation SET purge_epoch = purge_epoch + 1 RETURNING purge_epoch");
    }

    public static Optional<Long> unansweredBy(Sql sql, String node) {
        return sql.first(
                "SELECT i.purge_epoch FROM shardline.installation i, shardline.node n WHERE n.name = ? AND n.purge_epoch < i.purge_epoch",
                row -> row.number("purge_epoch"),
                node);
    }

    /** Those of the keys that no segment has any more. */
    public static List<String> deletedAmong(Sql sql, Collection<String> keys) {
        return sql.texts("SELECT unnest(?::text[]) EXCEPT SELECT name FROM shardline.segment", (Object)
                keys.toArray(String[]::new));
    }

    public static void answer(Sql sql, String node, long request) {
        sql.execute("UPDATE shardline.node SET purge_epoch = ? WHERE name = ?", request, node);
    }
}
