package io.shardline.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.file.PathUtils;

/** A server run from unpacked binaries, which a test can crash, restart and replicate. */
public final class EmbeddedServer extends PostgresServer {
    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final String NOBODY = "65534";

    /** Waits for the end of its input, which also comes when the JVM is killed, and then cleans up. */
    private static final String WATCHDOG = """
            trap '' INT TERM HUP
            cat > /dev/null
            "$0/pg_ctl" stop -D "$1/data" -m immediate
            cd / && rm -rf "$1"
            """;

    private final ServerOptions options;
    private final Path binaries;
    private final Path home;
    private final Process watchdog;

    private EmbeddedServer(ServerOptions options, Path binaries, String password) throws IOException {
        super(password);
        this.options = options;
        this.binaries = binaries;
        home = Files.createTempDirectory("shardline-server");
        handOver();
        watchdog = asServerUser(List.of("sh", "-c", WATCHDOG, binaries.toString(), home.toString()))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    public static EmbeddedServer launch() {
        return launch(ServerOptions.defaults());
    }

    public static EmbeddedServer launch(ServerOptions options) {
        try {
            return launch(options, Binaries.folder(options.version()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** From an installation's own initdb and pg_ctl, for a test that needs its extensions. */
    public static EmbeddedServer launch(ServerOptions options, Path binaries) {
        try {
            EmbeddedServer server = new EmbeddedServer(options, binaries, newPassword());
            server.initialize();
            server.start();
            server.createOwner();
            return server;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Starts a stopped server again, on the same port, and waits until it takes connections. */
    public void start() {
        try {
            control("start", "--log=" + logFile());
        } catch (IllegalStateException e) {
            throw new IllegalStateException(e.getMessage() + log(), e);
        }
    }

    public void stopFast() {
        control("stop", "--mode=fast");
    }

    /** Stops as a crash would: the next start recovers from the WAL. */
    public void stopImmediately() {
        control("stop", "--mode=immediate");
    }

    /** Starts a streaming standby from a copy of this server, which is stopped for the copy. */
    public EmbeddedServer startStandby() {
        try {
            String primary = "host=%s port=%d user=%s password=%s".formatted(HOST, port, SUPERUSER, password);
            EmbeddedServer standby = new EmbeddedServer(options.set("primary_conninfo", primary), binaries, password);
            stopFast();
            try {
                PathUtils.copyDirectory(dataFolder(), standby.dataFolder());
            } finally {
                start();
            }
            Files.createFile(standby.dataFolder().resolve("standby.signal"));
            standby.configure();
            run(new ProcessBuilder("chmod", "700", standby.dataFolder().toString()));
            standby.handOver();
            standby.start();
            return standby;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits until this standby has replayed all that the primary has written by now. */
    public void catchUpWith(PostgresServer primary) {
        String position = primary.admin().value("SELECT pg_current_wal_lsn()");
        admin().execute("SET statement_timeout = '60s'; DO $$ BEGIN WHILE pg_last_wal_replay_lsn() < '" + position
                + "' LOOP PERFORM pg_sleep(0.01); END LOOP; END $$");
    }

    public void promote() {
        control("promote");
    }

    public Path dataFolder() {
        return home.resolve("data");
    }

    /** What the server has logged so far. */
    public String log() {
        try {
            return new String(Files.readAllBytes(logFile()), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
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

    private Path logFile() {
        return home.resolve("log");
    }

    private void initialize() throws IOException {
        Path passwordFile = Files.writeString(home.resolve("password"), password);
        handOver();
        run(asServerUser(List.of(
                binaries.resolve("initdb").toString(),
                "--pgdata=" + dataFolder(),
                "--username=" + SUPERUSER,
                "--pwfile=" + passwordFile,
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                "--no-sync")));
        configure();
    }

    private void configure() throws IOException {
        Map<String, String> settings = new LinkedHashMap<>(options.settings());
        settings.put("port", String.valueOf(port));
        settings.put("listen_addresses", HOST);
        settings.put("unix_socket_directories", "");
        StringBuilder lines = new StringBuilder();
        settings.forEach((name, value) -> lines.append(name + " = '" + value.replace("'", "''") + "'\n"));
        Files.writeString(dataFolder().resolve("postgresql.conf"), lines, APPEND);
    }

    private void control(String... arguments) {
        List<String> command = new ArrayList<>(
                List.of(binaries.resolve("pg_ctl").toString(), "--pgdata=" + dataFolder(), "--wait", "--timeout=120"));
        command.addAll(List.of(arguments));
        run(asServerUser(command));
    }

    /** PostgreSQL refuses to run as root. */
    private ProcessBuilder asServerUser(List<String> command) {
        List<String> whole = new ArrayList<>();
        if (ROOT) {
            whole.addAll(List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups"));
        }
        whole.addAll(command);
        ProcessBuilder builder =
                new ProcessBuilder(whole).directory(home.toFile()).redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
        builder.environment().put("LC_ALL", "C");
        builder.environment().put("HOME", home.toString()); // where libpq looks for certificates
        return builder;
    }

    private void handOver() {
        if (ROOT) {
            run(new ProcessBuilder("chown", "-R", NOBODY + ":" + NOBODY, home.toString()));
        }
    }

    private static void run(ProcessBuilder command) {
        try {
            Process process = command.redirectErrorStream(true).start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw new IllegalStateException(String.join(" ", command.command()) + " failed:\n" + output);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
