package io.shardline.testkit;

import io.shardline.sandbox.PostgresBinaries;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * How to start a server.
 *
 * @param version the major version, 15 to 18
 * @param settings lines of postgresql.conf
 */
public record ServerOptions(int version, Map<String, String> settings) {
    /** PostgreSQL 18, or the version in {@code -Dshardline.test.version}, in UTC and without fsync or JIT. */
    public static ServerOptions defaults() {
        return new ServerOptions(
                Integer.getInteger("shardline.test.version", PostgresBinaries.BUNDLED_VERSION),
                Map.of("fsync", "off", "jit", "off", "timezone", "UTC", "max_connections", "300"));
    }

    public ServerOptions version(int major) {
        return new ServerOptions(major, settings);
    }

    public ServerOptions fsync(boolean on) {
        return set("fsync", on ? "on" : "off");
    }

    public ServerOptions set(String name, String value) {
        Map<String, String> changed = new LinkedHashMap<>(settings);
        changed.put(name, value);
        return new ServerOptions(version, Map.copyOf(changed));
    }
}
