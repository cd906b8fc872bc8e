package io.shardline.catalog.sql;

import java.util.function.Supplier;

/**
 * Where a database is and how we log in. The password is asked for at each connection, so that it can be rotated.
 */
public record Endpoint(String url, String user, Supplier<String> password) {
    public static Endpoint of(String url, String user, String password) {
        return new Endpoint(url, user, () -> password);
    }

    /** Without the URL's parameters, which may hold secrets. */
    @Override
    public String toString() {
        return url.replaceFirst("\\?.*", "");
    }
}
