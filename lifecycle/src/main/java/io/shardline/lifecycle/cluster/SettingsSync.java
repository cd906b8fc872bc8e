package io.shardline.lifecycle.cluster;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.SettingsDocument;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.SettingsHistory.Offer;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.lifecycle.config.WantedShard;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Keeps this process's tables and shards as the catalog wants them, and decides when its own file may be published. */
public final class SettingsSync {
    private static final SettingsVersions VERSIONS = SettingsVersions.SETTINGS;

    private final Database coordinator;
    private final Shards shards;
    private final LiveSettings live;
    private final SettingsPublisher publisher;
    private final ShardAddresses addresses;
    private boolean serving;

    /** The incarnation of the coordinator that has this node's file. A successor may have missed it. */
    private String offeredTo = "";

    private volatile List<String> differences = List.of();

    public SettingsSync(
            Database coordinator,
            Shards shards,
            LiveSettings live,
            SettingsPublisher publisher,
            ShardAddresses addresses) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.live = live;
        this.publisher = publisher;
        this.addresses = addresses;
    }

    /** Empty if this process's file agrees with what it follows. */
    public List<String> differences() {
        return differences;
    }

    /** Takes up the version that is in force. */
    public synchronized void follow() {
        if (!serving) {
            apply(live.own(), forCommand(live.own()));
            return;
        }
        CoordinatorStatus status = coordinator.get(CoordinatorStatus::read);
        if (status.doubted() || !status.incarnation().equals(offeredTo)) {
            offer(live.own());
        } else {
            apply(live.own(), inForce().orElseGet(() -> WantedSettings.of(live.own())));
        }
    }

    /** Throws if a shard that holds data is missing from what this process follows. */
    public void requireShardsInUse() {
        coordinator.run(sql -> SettingsChecks.requireShards(
                sql, live.shards().stream().map(ShardSettings::name).toList()));
    }

    /** As {@link #follow}, but a command first publishes the edits that were made to a stopped node's file. */
    public synchronized void followBeforeChanges() {
        if (!serving && coordinator.get(sql -> standsInForNode(sql, live.own()))) {
            offer(live.own());
        }
        follow();
    }

    /** A claim speaks for the nodes if none serves, since the shards of a restored coordinator may have moved too. */
    public synchronized void followAfterClaim(boolean wasDump) {
        if (inForce().isPresent() && (wasDump || !coordinator.get(publisher::othersServe))) {
            offer(live.own());
        }
        follow();
    }

    /** From now on this process publishes the edits of its file. */
    public synchronized void serve() {
        offer(live.own());
        serving = true;
    }

    /** Takes a file that has changed, or throws and keeps the old one. */
    public synchronized void reload(Settings own) {
        if (serving) {
            offer(own);
        } else {
            WantedSettings wanted = forCommand(own);
            coordinator.run(sql -> SettingsChecks.requireWorkable(sql, wanted));
            apply(own, wanted);
        }
    }

    /** A coordinator that may be a copy gets nothing written, and the offer is made again once it is confirmed. */
    private void offer(Settings own) {
        CoordinatorStatus status = coordinator.get(CoordinatorStatus::read);
        Optional<WantedSettings> present = inForce();
        if (status.doubted()) {
            WantedSettings wanted =
                    present.isEmpty() ? WantedSettings.of(own) : coordinator.get(sql -> preview(sql, own));
            coordinator.run(sql -> SettingsChecks.requireWorkable(sql, wanted));
            apply(own, wanted);
            offeredTo = "";
            return;
        }
        Map<String, String> kept =
                present.map(before -> addressesToKeep(own, before)).orElse(Map.of());
        SettingsDocument published = publisher.publish(VERSIONS, offerOf(own), (sql, proposed) -> {
            WantedSettings wanted = WantedSettings.from(proposed)
                    .withShards(shard -> shard.at(kept.getOrDefault(shard.name(), shard.address())));
            SettingsChecks.requireWorkable(sql, wanted);
            return wanted.toDocument();
        });
        apply(own, WantedSettings.from(published));
        offeredTo = status.incarnation();
    }

    /** The present addresses of the shards whose new address would work for this node alone. */
    private Map<String, String> addressesToKeep(Settings own, WantedSettings present) {
        WantedSettings proposed = coordinator.get(sql -> preview(sql, own));
        Map<String, String> kept = new HashMap<>();
        for (ShardSettings shard : own.shards()) {
            Optional<WantedShard> before = present.shard(shard.name());
            Optional<WantedShard> after = proposed.shard(shard.name());
            if (before.isPresent() && after.isPresent() && addresses.worksOnlyHere(before.get(), after.get(), shard)) {
                kept.put(shard.name(), before.get().address());
            }
        }
        return kept;
    }

    /** A command may also work on a table that no version has listed, as when it is adopted. */
    private WantedSettings forCommand(Settings own) {
        Optional<WantedSettings> published = inForce();
        if (published.isEmpty()) {
            return WantedSettings.of(own);
        }
        return coordinator.get(sql -> {
            if (standsInForNode(sql, own)) {
                return preview(sql, own);
            }
            SettingsHistory history = SettingsHistory.read(sql, VERSIONS);
            WantedSettings latest = WantedSettings.from(history.latest());
            Stream<TablePolicy> unlisted =
                    own.tables().stream().filter(table -> !history.everListed(WantedSettings.entryOf(table)));
            return new WantedSettings(
                    Stream.concat(latest.tables().stream(), unlisted).toList(),
                    latest.shards(),
                    latest.gatewayOptions());
        });
    }

    private boolean standsInForNode(Sql sql, Settings own) {
        return !publisher.othersServe(sql)
                && SettingsHistory.read(sql, VERSIONS)
                        .seen(offerOf(own).source())
                        .isPresent();
    }

    private WantedSettings preview(Sql sql, Settings own) {
        return WantedSettings.from(publisher.preview(sql, VERSIONS, offerOf(own)));
    }

    private Optional<WantedSettings> inForce() {
        return coordinator.get(VERSIONS::inForce).map(version -> WantedSettings.from(version.content()));
    }

    private void apply(Settings own, WantedSettings wanted) {
        List<ShardSettings> reached = wanted.shards().stream()
                .map(shard -> new ShardSettings(
                        shard.name(),
                        addresses.endpointOf(shard, ownShard(own, shard.name())),
                        shard.weight(),
                        shard.serverOptions()))
                .toList();
        List<String> found = compare(own, wanted);
        shards.update(reached);
        live.replace(own, wanted.tables(), reached);
        differences = found;
    }

    /** Each node may have its own login and URL parameters for a shard, and another address of the same database. */
    private List<String> compare(Settings own, WantedSettings wanted) {
        WantedSettings comparable = wanted.withShards(shard -> ownShard(own, shard.name())
                .map(mine -> {
                    WantedShard theirs = WantedShard.of(mine);
                    String address = addresses.agree(shard, mine) ? theirs.address() : shard.address();
                    return new WantedShard(
                            shard.name(),
                            address,
                            theirs.parameters(),
                            theirs.user(),
                            shard.weight(),
                            shard.serverOptions());
                })
                .orElse(shard));
        List<String> keys = WantedSettings.of(own).toDocument().differencesFrom(comparable.toDocument());
        if (keys.isEmpty()) {
            return keys;
        }
        return coordinator
                .get(VERSIONS::inForce)
                .map(version -> SettingsPublisher.describe(version, keys))
                .orElse(List.of());
    }

    private static Optional<ShardSettings> ownShard(Settings own, String name) {
        return own.shards().stream().filter(shard -> shard.name().equals(name)).findFirst();
    }

    private static Offer offerOf(Settings own) {
        return SettingsPublisher.offerOf(own.node(), WantedSettings.of(own).toDocument());
    }
}
