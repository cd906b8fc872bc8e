package io.shardline.testkit;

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
final class Binaries {
    private Binaries() {}

    /** The folder that holds initdb, pg_ctl and postgres. */
    static synchronized Path folder(int version) throws IOException {
        URLConnection archive = archive(version).openConnection();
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
            if (!Files.exists(home)) { // otherwise another JVM was quicker
                throw e;
            }
        }
    }

    private static URL archive(int version) throws IOException {
        String entry = "postgres-" + platform() + ".txz";
        if (version == ServerOptions.BUNDLED_VERSION) {
            URL bundled = Binaries.class.getResource("/" + entry);
            if (bundled == null) {
                throw new IOException("This build holds no " + entry + "; build it on this kind of machine");
            }
            return bundled;
        }
        Path jar = Path.of(System.getProperty("shardline.root", "."), "testkit/target/servers")
                .resolve("postgres-" + version + ".jar");
        if (!Files.exists(jar)) {
            throw new IOException(jar + " is missing; run: mvn -pl testkit test-compile");
        }
        return URI.create("jar:" + jar.toUri() + "!/" + entry).toURL();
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

    /** Under root, the server runs as another user. */
    private static void openToAll(Path path) throws IOException {
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
}
