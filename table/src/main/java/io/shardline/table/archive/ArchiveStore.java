package io.shardline.table.archive;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.store.Store;
import io.shardline.archiver.store.StoreException;
import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.util.Optional;

/** The installation's store, whose failures become errors with a remedy. */
public final class ArchiveStore implements AutoCloseable {
    private final Store store;

    public ArchiveStore(Store store) {
        this.store = store;
    }

    /** The bare store, for checks that only one kind of store needs. */
    public Store unwrap() {
        return store;
    }

    public String describe() {
        return store.describe();
    }

    /** Work on the store. */
    public interface StoreWork<T> {
        T on(Store store) throws IOException;
    }

    public <T> T use(StoreWork<T> work) {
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

    public void write(String key, String text) {
        use(files -> {
            files.write(key, text.getBytes(UTF_8));
            return true;
        });
    }

    public Optional<String> read(String key) {
        return use(files -> files.read(key)).map(bytes -> new String(bytes, UTF_8));
    }

    public void delete(String key) {
        use(files -> {
            files.delete(key);
            return true;
        });
    }

    @Override
    public void close() {
        use(files -> {
            files.close();
            return true;
        });
    }
}
