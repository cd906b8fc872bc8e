package io.shardline.lifecycle.cluster;

import io.shardline.catalog.NodeRow;
import io.shardline.catalog.SettingsDocument;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.SettingsVersions.Published;
import io.shardline.catalog.SettingsVersions.SeenFile;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.SettingsHistory.Offer;
import io.shardline.lifecycle.cluster.SettingsHistory.Outcome;
import io.shardline.lifecycle.config.NodeSettings;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes the edits in this process's file to the catalog as new versions. */
public record SettingsPublisher(Database coordinator, String node) {
    private static final Logger LOG = LoggerFactory.getLogger(SettingsPublisher.class);

    static Offer offerOf(NodeSettings settings, SettingsDocument content) {
        Path file = settings.file();
        if (file == null) {
            return new Offer(settings.name(), content, Instant.EPOCH);
        }
        return new Offer(
                settings.name() + ":" + file.toAbsolutePath().normalize(),
                content,
                Instant.ofEpochMilli(file.toFile().lastModified()));
    }

    /** What would be in force if a serving node made this offer. */
    SettingsDocument preview(Sql sql, SettingsVersions section, Offer offer) {
        return SettingsHistory.read(sql, section).judge(offer, othersServe(sql)).wanted();
    }

    /** Returns what is in force afterwards. {@code review} may amend a change, or throw to refuse it. */
    SettingsDocument publish(
            SettingsVersions section, Offer offer, BiFunction<Sql, SettingsDocument, SettingsDocument> review) {
        return coordinator.transaction(sql -> {
            ForeignOptions.lock(sql);
            SettingsHistory history = SettingsHistory.read(sql, section);
            Outcome outcome = history.judge(offer, othersServe(sql));
            SettingsDocument wanted = review.apply(sql, outcome.wanted());
            if (wanted.equals(history.latest())) {
                section.remember(sql, new SeenFile(offer.source(), offer.content(), outcome.fileVersion()));
                return history.latest();
            }
            SeenFile file = new SeenFile(offer.source(), offer.content(), history.latestVersion() + 1);
            section.publish(sql, wanted, file);
            section.remember(sql, file);
            LOG.info(
                    "Publishing version {}, which changes: {}",
                    file.version(),
                    String.join(", ", wanted.differencesFrom(history.latest())));
            return wanted;
        });
    }

    boolean othersServe(Sql sql) {
        return NodeRow.live(sql).stream()
                .anyMatch(row -> row.gatewayHost() != null && !row.name().equals(node));
    }

    /** The message for a file that differs from the version in force, if it does. */
    static List<String> describe(Published inForce, List<String> differences) {
        if (differences.isEmpty()) {
            return List.of();
        }
        return List.of(
                "This configuration differs from version %d in the catalog, which %s published at %s and which is followed instead, in: %s. Bring this file up to date; after that, an edit of a serving node's file is published"
                        .formatted(
                                inForce.version(),
                                inForce.source(),
                                inForce.at().truncatedTo(ChronoUnit.SECONDS),
                                String.join("; ", differences)));
    }
}
