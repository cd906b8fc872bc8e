package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.Json;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The published versions of one section of the settings, and what each node's file last said about it. */
public enum SettingsVersions {
    SETTINGS("settings"),
    CRONTAB("crontab");

    private final String section;

    SettingsVersions(String section) {
        this.section = section;
    }

    /** One version. Its content differs from its file's where that file was out of date. */
    public record Published(long version, SettingsDocument content, SettingsDocument file, String source, Instant at) {}

    /** A node's file as it was last seen, with the version that it had caught up with. */
    public record SeenFile(String source, SettingsDocument content, long version) {}

    /** Empty before the first node serves, and in a clone or an unclaimed dump, whose versions are those of another database. */
    public Optional<Published> inForce(Sql sql) {
        return sql.first(
                "SELECT * FROM shardline.settings_version WHERE section = ? AND NOT (SELECT cut_off FROM shardline.installation) AND NOT "
                        + CoordinatorStatus.restoredCondition() + " ORDER BY version DESC LIMIT 1",
                SettingsVersions::published,
                section);
    }

    /** Oldest first. */
    public List<Published> all(Sql sql) {
        return sql.list(
                "SELECT * FROM shardline.settings_version WHERE section = ? ORDER BY version",
                SettingsVersions::published,
                section);
    }

    public List<SeenFile> seenFiles(Sql sql) {
        return sql.list(
                "SELECT * FROM shardline.settings_source WHERE section = ?",
                row -> new SeenFile(row.text("source"), document(row, "file_content"), row.number("version")),
                section);
    }

    public void publish(Sql transaction, SettingsDocument content, SeenFile file) {
        transaction.execute(
                "INSERT INTO shardline.settings_version (section, version, content, file_content, source) VALUES (?, ?, ?::json, ?::json, ?)",
                section,
                file.version(),
                Json.write(content),
                Json.write(file.content()),
                file.source());
    }

    public void remember(Sql transaction, SeenFile file) {
        transaction.execute("""
                INSERT INTO shardline.settings_source VALUES (?, ?, ?::json, ?)
                ON CONFLICT (section, source) DO UPDATE SET file_content = excluded.file_content, version = excluded.version
                """, section, file.source(), Json.write(file.content()), file.version());
    }

    private static Published published(Row row) throws SQLException {
        return new Published(
                row.number("version"),
                document(row, "content"),
                document(row, "file_content"),
                row.text("source"),
                row.time("published_at"));
    }

    private static SettingsDocument document(Row row, String column) throws SQLException {
        return Json.read(row.text(column), SettingsDocument.class);
    }
}
