package io.shardline.testkit;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** A MinIO server on loopback with one empty bucket. Tests that need it skip unless {@code minio} is on the PATH. */
public final class S3Server implements AutoCloseable {
    public static final String BUCKET = "archive";
    public static final String REGION = "us-east-1";
    public static final String ACCESS_KEY = "shardline";

    /** Under this name, which no DNS knows, the server also takes the bucket from the host name. */
    public static final String DOMAIN = "store.test";

    /** Waits for the end of its input, which also comes when the JVM is killed, and then cleans up. */
    private static final String WATCHDOG = """
            trap '' INT TERM HUP
            "$0" server "$1/data" --address "$2" --certs-dir "$1/certs" --quiet > "$1/log" 2>&1 &
            cat > /dev/null
            kill -9 $!
            wait
            rm -rf "$1"
            """;

    private final String secretKey = UUID.randomUUID().toString();
    private final URI endpoint = URI.create("http://127.0.0.1:" + Ports.free());
    private final Process watchdog;

    private S3Server(Path binary) throws IOException {
        Path home = Files.createTempDirectory("shardline-s3");
        Files.createDirectories(home.resolve("data").resolve(BUCKET));
        ProcessBuilder builder = new ProcessBuilder(
                        "sh", "-c", WATCHDOG, binary.toString(), home.toString(), endpoint.getAuthority())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD);
        builder.environment()
                .putAll(Map.of(
                        "MINIO_ROOT_USER",
                        ACCESS_KEY,
                        "MINIO_ROOT_PASSWORD",
                        secretKey,
                        "MINIO_DOMAIN",
                        DOMAIN,
                        "MINIO_UPDATE",
                        "off",
                        "MINIO_BROWSER",
                        "off"));
        watchdog = builder.start();
        long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();
        while (!isReady()) {
            if (System.nanoTime() > deadline) {
                String log = Files.readString(home.resolve("log"));
                close();
                throw new IOException("MinIO did not start: " + log);
            }
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
    }

    public static boolean isInstalled() {
        return binary().isPresent();
    }

    public static S3Server launch() {
        try {
            return new S3Server(binary().orElseThrow(() -> new IllegalStateException("minio is not on the PATH")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Optional<Path> binary() {
        return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
                .map(folder -> Path.of(folder, "minio"))
                .filter(Files::isExecutable)
                .findFirst();
    }

    private boolean isReady() {
        try {
            var request = (HttpURLConnection)
                    endpoint.resolve("/minio/health/cluster").toURL().openConnection();
            request.setReadTimeout(5000);
            return request.getResponseCode() == HttpURLConnection.HTTP_OK;
        } catch (IOException notYet) {
            return false;
        }
    }

    public URI endpoint() {
        return endpoint;
    }

    public String secretKey() {
        return secretKey;
    }

    @Override
    public void close() {
        try {
            watchdog.getOutputStream().close();
            watchdog.onExit().join();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
