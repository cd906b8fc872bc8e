package io.shardline.sandbox;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.apache.commons.io.file.PathUtils;

/** PostgreSQL's programs, unpacked from zonky's jars into the temporary folder once per user and build. */
public final class PostgresBinaries {
    /** The major version that is on the class path. */
    public static final int BUNDLED_VERSION = 18;

    private PostgresBinaries() {}

    /** The folder that holds initdb, pg_ctl and postgres of the bundled version. */
    public static Path bundled() throws IOException {
        URL archive = PostgresBinaries.class.getResource(archiveName());
        if (archive == null) {
            throw new IOException("This build holds no " + archiveName() + "; build it on this kind of machine");
        }
        return folder(BUNDLED_VERSION, archive.openConnection());
    }

    /** The folder that holds the programs of another version, whose jar is not on the class path. */
    public static Path fromJar(int version, Path jar) throws IOException {
        return folder(
                version,
                URI.create("jar:" + jar.toUri() + "!" + archiveName()).toURL().openConnection());
    }

    private static synchronized Path folder(int version, URLConnection archive) throws IOException {
        Path temporary = Path.of(System.getProperty("java.io.tmpdir"));
        String user = System.getProperty("user.name");
        Path home =
                temporary.resolve("shardline-postgres-" + version + "-" + archive.getContentLengthLong() + "-" + user);
        Path staging = Files.createTempDirectory(temporary, "shardline-unpack");
        try {
            if (!Files.exists(home)) {
                unpack(archive, staging);
                publish(staging, home);
            } else if (!Files.getOwner(home).equals(Files.getOwner(staging))) {
                throw new IOException(home + " belongs to another user; remove it or set java.io.tmpdir");
            }
        } finally {
            if (Files.exists(staging)) {
                PathUtils.deleteDirectory(staging);
            }
        }
        return home.resolve("bin");
    }

    private static void publish(Path staging, Path home) throws IOException {
        openToAll(staging);
        try {
            Files.move(staging, home);
        } catch (IOException e) {
            if (!Files.exists(home)) { // If it exists, another JVM was quicker.
                throw e;
            }
        }
    }

    private static String archiveName() {
        return "/postgres-" + platform() + ".txz";
    }

    private static String platform() {
        if (System.getProperty("os.name").startsWith("Mac")) {
            return "darwin-x86_64";
        }
        return System.getProperty("os.arch").equals("aarch64") ? "linux-arm_64" : "linux-x86_64";
    }

    private static void unpack(URLConnection archive, Path target) throws IOException {
        try (InputStream packed = new BufferedInputStream(archive.getInputStream());
                TarArchiveInputStream tar = new TarArchiveInputStream(new XZCompressorInputStream(packed))) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                Path path = entry.resolveIn(target);
                Files.createDirectories(entry.isDirectory() ? path : path.getParent());
                if (entry.isSymbolicLink()) {
                    Files.createSymbolicLink(path, Path.of(entry.getLinkName()));
                    continue;
                }
                if (!entry.isDirectory()) {
                    Files.copy(tar, path);
                }
                openToAll(path);
            }
        }
    }

    /** When we are root, the server runs as another user, who must be able to run these files. */
    private static void openToAll(Path path) throws IOException {
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
}
