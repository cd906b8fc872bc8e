package io.shardline.lifecycle.fork;

import io.shardline.archiver.store.LocalFile;
import io.shardline.archiver.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Another installation's folder store. Merely opening it as our own would sweep its scratch folder. */
record ReadOnlyFolder(Path root) implements Store {
    @Override
    public LocalFile open(String key) throws IOException {
        if (!Files.isRegularFile(root.resolve(key))) {
            throw new NoSuchFileException(key);
        }
        return new LocalFile(root.resolve(key), () -> {});
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        Path file = root.resolve(key);
        return Files.notExists(file) ? Optional.empty() : Optional.of(Files.readAllBytes(file));
    }

    @Override
    public String describe() {
        return root.toString();
    }

    @Override
    public Set<String> cached() {
        return Set.of();
    }

    @Override
    public void evict(String key) {
        // Files are read in place.
    }

    @Override
    public void close() {
        // Nothing is held open.
    }

    @Override
    public List<String> list(String prefix) {
        throw onlyForReading();
    }

    @Override
    public Path scratch() {
        throw onlyForReading();
    }

    @Override
    public void put(String key, Path scratch) {
        throw onlyForReading();
    }

    @Override
    public void write(String key, byte[] small) {
        throw onlyForReading();
    }

    @Override
    public void delete(String key) {
        throw onlyForReading();
    }

    private UnsupportedOperationException onlyForReading() {
        return new UnsupportedOperationException(root + " is open only to read files by their keys");
    }
}
