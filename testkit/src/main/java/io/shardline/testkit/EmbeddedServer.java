package io.shardline.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A server run from unpacked binaries, which a test can crash, restart and replicate. */
public final class EmbeddedServer extends PostgresServer {
    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final String NOBODY = "65534";
    private static final String PID_FILE = "postmaster.pid";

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

    /** Starts a streaming standby from a base backup of this server. */
    public EmbeddedServer startStandby() {
        String primary = "host=%s port=%d user=%s password=%s".formatted(HOST, port, SUPERUSER, password);
        return startCopy(options.set("primary_conninfo", primary), data -> {
            backUpTo(data);
            Files.createFile(data.resolve("standby.signal"));
        });
    }

    /** Starts a primary on a new timeline from a base backup, as a point-in-time recovery does. It never streams. */
    public EmbeddedServer startPromotedCopy() {
        return startCopy(options.set("restore_command", "false"), data -> {
                    backUpTo(data);
                    Files.createFile(data.resolve("recovery.signal"));
                })
                .awaitPrimary();
    }

    private EmbeddedServer awaitPrimary() {
        admin().execute(
                        "SET statement_timeout = '60s'; DO $$ BEGIN WHILE pg_is_in_recovery() LOOP PERFORM pg_sleep(0.01); END LOOP; END $$");
        return this;
    }

    /** Starts what a snapshot of this server's disk would: a primary with the same identifier and timeline. */
    public EmbeddedServer startSnapshot() {
        return startCopy(options, this::backUpTo);
    }

    /** As {@link #startSnapshot}, but this server is shut down for the copy. */
    public EmbeddedServer startColdSnapshot() {
        return startCopy(options, data -> {
            stopFast();
            try {
                copyTree(dataFolder(), data);
            } finally {
                start();
            }
        });
    }

    private interface Copier {
        void fill(Path data) throws IOException, SQLException;
    }

    private EmbeddedServer startCopy(ServerOptions itsOptions, Copier copier) {
        try {
            EmbeddedServer copy = new EmbeddedServer(itsOptions, binaries, password);
            copier.fill(copy.dataFolder());
            // What ALTER SYSTEM has set, such as a synchronous standby, is about this server.
            Files.deleteIfExists(copy.dataFolder().resolve("postgresql.auto.conf"));
            copy.configure();
            run(new ProcessBuilder("chmod", "700", copy.dataFolder().toString()));
            copy.handOver();
            copy.start();
            return copy;
        } catch (IOException | SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private void backUpTo(Path data) throws IOException, SQLException {
        try (Connection session = admin().connect()) {
            Answer.rows(session, "SELECT pg_backup_start('copy', true)");
            copyTree(dataFolder(), data);
            String label = Answer.rows(session, "SELECT labelfile FROM pg_backup_stop(false)")
                    .get(0);
            Files.writeString(data.resolve("backup_label"), label);
        }
        copyTree(dataFolder().resolve("pg_wal"), data.resolve("pg_wal"));
    }

    /** Bears files that vanish meanwhile. The WAL is copied only when it is asked for, or the server is down. */
    private void copyTree(Path from, Path to) throws IOException {
        Files.createDirectories(to);
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(from)) {
            for (Path entry : entries) {
                String name = entry.getFileName().toString();
                if (name.equals(PID_FILE) || (name.equals("pg_wal") && Files.exists(from.resolve(PID_FILE)))) {
                    continue;
                }
                copyEntry(entry, to.resolve(name));
            }
        }
    }

    private void copyEntry(Path from, Path to) throws IOException {
        try {
            if (Files.isDirectory(from)) {
                copyTree(from, to);
            } else {
                Files.copy(from, to);
            }
        } catch (NoSuchFileException dropped) {
            // Recovery replays the drop.
        }
    }

    /** Waits until this standby has replayed all that the primary has written by now, or is promoted. */
    public void catchUpWith(PostgresServer primary) {
        String position = primary.admin().value("SELECT pg_current_wal_lsn()");
        admin().execute(
                        "SET statement_timeout = '60s'; DO $$ BEGIN WHILE pg_is_in_recovery() AND pg_last_wal_replay_lsn() < '"
                                + position + "' LOOP PERFORM pg_sleep(0.01); END LOOP; END $$");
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
