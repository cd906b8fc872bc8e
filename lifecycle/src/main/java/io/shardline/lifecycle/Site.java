package io.shardline.lifecycle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.archiver.store.FolderStore;
import io.shardline.archiver.store.S3Store;
import io.shardline.archiver.store.Store;
import io.shardline.archiver.store.StoreException;
import io.shardline.catalog.Installation;
import io.shardline.catalog.Leases;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.shard.Shards;
import java.io.IOException;
import java.time.Clock;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/** What every step works with: this node's connections, store, leases and clock. */
public record Site(
        Settings settings,
        Clock clock,
        Faults faults,
        String installation,
        String node,
        Database coordinator,
        Shards shards,
        Store store,
        Leases leases,
        Locks locks)
        implements AutoCloseable {

    /** Reads the catalog after {@code prepare} has run on the coordinator, and changes nothing itself. */
    public static Site open(Settings settings, Clock clock, Faults faults, Consumer<Database> prepare) {
        Database coordinator = new Database(
                "the coordinator", settings.coordinator(), settings.node().connections());
        try {
            prepare.accept(coordinator);
            String installation = coordinator.get(Installation::read).id();
            String node =
                    settings.node().name() + "-" + UUID.randomUUID().toString().substring(0, 6);
            return on(coordinator, settings, clock, faults, installation, node);
        } catch (RuntimeException e) {
            coordinator.close();
            throw e;
        }
    }

    /** Needs no catalog. Closing it closes the coordinator too. */
    public static Site on(
            Database coordinator, Settings settings, Clock clock, Faults faults, String installation, String node) {
        ArchiveSettings archive = settings.archive();
        Store store =
                archive.s3() != null ? new S3Store(archive.s3()) : new FolderStore(requireNonNull(archive.folder()));
        return new Site(
                settings,
                clock,
                faults,
                installation,
                node,
                coordinator,
                new Shards(coordinator, settings.shards(), installation),
                store,
                new Leases(coordinator, node, settings.node().lease()),
                new Locks(settings.lockTimeout()));
    }

    /** Work on the store. */
    public interface StoreWork<T> {
        T on(Store store) throws IOException;
    }

    public <T> T inStore(StoreWork<T> work) {
        try {
            return work.on(store);
        } catch (StoreException e) {
            throw new ShardlineException(ShardlineException.Kind.UNAVAILABLE, e.reason(), e.remedy(), e);
        } catch (IOException e) {
            throw new ShardlineException(
                    ShardlineException.Kind.UNAVAILABLE,
                    "The store " + store.describe() + " failed: " + e,
                    "Check its space, permissions and network",
                    e);
        }
    }

    public void writeToStore(String key, String text) {
        inStore(files -> {
            files.write(key, text.getBytes(UTF_8));
            return true;
        });
    }

    public Optional<String> readFromStore(String key) {
        return inStore(files -> files.read(key)).map(bytes -> new String(bytes, UTF_8));
    }

    public void deleteFromStore(String key) {
        inStore(files -> {
            files.delete(key);
            return true;
        });
    }

    @Override
    public void close() {
        try (coordinator;
                shards) {
            inStore(files -> {
                files.close();
                return true;
            });
        }
    }
}
