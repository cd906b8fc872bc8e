package io.shardline.archiver.store;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** A store in a folder, local or shared among nodes. */
public final class FolderStore implements Store {
    /** The folder for temporary files lies inside the root, so that storing a file is a rename. */
    private static final String SCRATCH = ".scratch";

    private final Path root;
    private final Workspace workspace;

    public FolderStore(Path root) {
        this.root = root.toAbsolutePath().normalize();
        workspace = new Workspace(this.root.resolve(SCRATCH));
    }

    @Override
    public Path scratch() throws IOException {
        if (!Files.isDirectory(root)) {
            Files.createDirectories(root);
            syncFolders(root, Objects.requireNonNull(root.getRoot()));
        }
        return workspace.fresh();
    }

    @Override
    public void put(String key, Path scratch) throws IOException {
        try {
            Path target = path(key);
            try (FileChannel file = FileChannel.open(scratch, StandardOpenOption.WRITE)) {
                file.force(true);
            }
            Path folder = Files.createDirectories(Objects.requireNonNull(target.getParent()));
            Files.move(scratch, target, StandardCopyOption.ATOMIC_MOVE);
            // Every folder up to the root is synced, because another worker may have made a folder on the way and not
            // yet synced it.
            syncFolders(folder, root);
        } finally {
            Files.deleteIfExists(scratch);
        }
    }

    private static void syncFolders(Path innermost, Path outermost) throws IOException {
        for (Path folder = innermost; folder != null && folder.startsWith(outermost); folder = folder.getParent()) {
            if (Files.isWritable(folder)) {
                try (FileChannel channel = FileChannel.open(folder)) {
                    channel.force(true);
                }
            }
        }
    }

    @Override
    public LocalFile open(String key) throws IOException {
        Path path = path(key);
        if (!Files.isRegularFile(path)) {
            throw new NoSuchFileException(key, null, "not in the store " + root);
        }
        return new LocalFile(path, () -> {});
    }

    @Override
    public void write(String key, byte[] small) throws IOException {
        put(key, Files.write(scratch(), small));
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        try {
            return Optional.of(Files.readAllBytes(path(key)));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public void delete(String key) throws IOException {
        Files.deleteIfExists(path(key));
    }

    @Override
    public List<String> list(String prefix) throws IOException {
        List<String> keys = new ArrayList<>();
        collect(root, prefix, keys);
        keys.sort(Comparator.naturalOrder());
        return keys;
    }

    /** Unlike Files.walk, this tolerates files that vanish meanwhile, and enters only folders that can match. */
    private void collect(Path folder, String prefix, List<String> keys) throws IOException {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
            for (Path entry : entries) {
                String key = root.relativize(entry).toString().replace(File.separatorChar, '/');
                boolean matches = key.startsWith(prefix);
                if (matches && Files.isRegularFile(entry)) {
                    keys.add(key);
                } else if ((matches || prefix.startsWith(key + "/")) && isOurFolder(entry, key)) {
                    collect(entry, prefix, keys);
                }
            }
        } catch (NoSuchFileException e) {
            // A folder that is not there holds no keys.
        }
    }

    private static boolean isOurFolder(Path entry, String key) {
        return Files.isDirectory(entry) && !key.equals(SCRATCH) && !key.equals("lost+found");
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
    public String describe() {
        return root.toString();
    }

    @Override
    public void close() {
        workspace.close();
    }

    private Path path(String key) {
        return root.resolve(StoreKeys.checked(key));
    }
}
