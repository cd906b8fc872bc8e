package io.shardline.lifecycle.cluster;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.SettingsDocument;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.SettingsVersions.Published;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.config.NodeSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Shares the crontab's text through the catalog, by the same rules as the settings. */
public final class CrontabSync {
    private static final String ENTRY = "crontab";
    private static final String TEXT = "text";

    private final Database coordinator;
    private final SettingsPublisher publisher;
    private final NodeSettings node;
    private SettingsDocument lastOffered = SettingsDocument.EMPTY;
    private volatile List<String> differences = List.of();

    public CrontabSync(Database coordinator, SettingsPublisher publisher, NodeSettings node) {
        this.coordinator = coordinator;
        this.publisher = publisher;
        this.node = node;
    }

    /** Publishes this node's text if it was edited, and returns the text that is in force. */
    public synchronized String agreeOn(String ownText) {
        SettingsDocument own = SettingsDocument.EMPTY.with(ENTRY, Map.of(TEXT, ownText));
        if (coordinator.get(CoordinatorStatus::doubt).isPresent()) {
            // A successor may have missed the last offer.
            lastOffered = SettingsDocument.EMPTY;
        } else if (!own.equals(lastOffered)) {
            publisher.publish(SettingsVersions.CRONTAB, SettingsPublisher.offerOf(node, own), (sql, wanted) -> wanted);
            lastOffered = own;
        }
        Optional<Published> inForce = coordinator.get(SettingsVersions.CRONTAB::inForce);
        differences = inForce.map(
                        version -> SettingsPublisher.describe(version, own.differencesFrom(version.content())))
                .orElse(List.of());
        return inForce.map(version -> version.content().entry(ENTRY).get(TEXT)).orElse(ownText);
    }

    public List<String> differences() {
        return differences;
    }
}
