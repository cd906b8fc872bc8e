package io.shardline.scheduler.config;

import io.shardline.lifecycle.config.Settings;
import io.shardline.support.ShardlineException;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A whole configuration file.
 *
 * @param crontab null for the default schedule
 * @param tablePlaces where each table is named, for errors that only the database can find
 */
public record Config(
        Settings settings,
        HttpSettings http,
        @Nullable Path crontab,
        boolean jsonLogs,
        Map<String, Place> tablePlaces) {

    /** The start of a message about this table: its file and line, if it is in the configuration. */
    public String placeOf(String table) {
        return TableName.find(table, tablePlaces.keySet())
                .map(name -> tablePlaces.get(name) + ": ")
                .orElse("");
    }

    /** The same failure, at the table's place. */
    public ShardlineException locate(String table, ShardlineException failure) {
        return new ShardlineException(failure.kind(), placeOf(table) + failure.reason(), failure.hint(), failure);
    }

    /** Throws a ShardlineException that names the line and the remedy. */
    public static Config read(Path file) {
        return read(file, System.getenv());
    }

    public static Config read(Path file, Map<String, String> environment) {
        return ConfigReader.read(file, environment);
    }
}
