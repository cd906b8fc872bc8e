package io.shardline.gateway.fdw;

import io.shardline.catalog.sql.Sql;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The backend that a connection works for. Its application name ends in that backend's session id. */
record FdwClient(String name) {
    private static final Pattern SESSION_ID = Pattern.compile(".* \\p{XDigit}+\\.(\\p{XDigit}{1,7})");

    /** A process of a standby may have the same id as one here, so this also asks for the lock that a scan holds. */
    boolean isOnPrimary(Sql primary) {
        Matcher session = SESSION_ID.matcher(name);
        return session.matches() && primary.test("""
                        SELECT EXISTS (SELECT FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation WHERE pid = ?
                                       AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
                        """, Integer.parseInt(session.group(1), 16));
    }
}
