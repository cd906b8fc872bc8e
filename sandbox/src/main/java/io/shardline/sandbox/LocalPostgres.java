package io.shardline.sandbox;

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

/** A PostgreSQL server on loopback, in a temporary folder. It ends with this JVM, and its data is then removed. */
public final class LocalPostgres implements AutoCloseable {
    public static final String HOST = "127.0.0.1";
    public static final String SUPERUSER = "postgres";

    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final String NOBODY = "65534";

    /** Waits for the end of its input, which also comes when the JVM is killed, and then cleans up. */
    private static final String WATCHDOG = """
            trap '' INT TERM HUP
            cat > /dev/null
            "$0/pg_ctl" stop -D "$1/data" -m immediate
            cd / && rm -rf "$1"
            """;

    private final Path binaries;
    private final Path home;
    private final Process watchdog;

    /** Makes only the folder. Fill it with {@link #initialize} or with a copy, then configure and start the server. */
    public LocalPostgres(Path binaries) throws IOException {
        this.binaries = binaries;
        home = Files.createTempDirectory("shardline-server");
        handOver();
        watchdog = asServerUser(List.of("sh", "-c", WATCHDOG, binaries.toString(), home.toString()))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    /** Runs initdb, with this password for the superuser. */
    public void initialize(String password) throws IOException {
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
    }

    /** Sets the port and these lines of postgresql.conf, and gives the data folder to the server's user. */
    public void configure(int port, Map<String, String> wanted) throws IOException {
        Map<String, String> settings = new LinkedHashMap<>(wanted);
        settings.put("port", String.valueOf(port));
        settings.put("listen_addresses", HOST);
        settings.put("unix_socket_directories", "");
        StringBuilder lines = new StringBuilder();
        settings.forEach((name, value) -> lines.append(name + " = '" + value.replace("'", "''") + "'\n"));
        Files.writeString(dataFolder().resolve("postgresql.conf"), lines, APPEND);
        run(new ProcessBuilder("chmod", "700", dataFolder().toString()));
        handOver();
    }

    /** Starts the server, and waits until it takes connections. */
    public void start() {
        try {
            control("start", "--log=" + logFile());
        } catch (IllegalStateException e) {
            throw new IllegalStateException(e.getMessage() + log(), e);
        }
    }

    /** Runs pg_ctl, and waits for it. */
    public void control(String... arguments) {
        List<String> command = new ArrayList<>(
                List.of(binaries.resolve("pg_ctl").toString(), "--pgdata=" + dataFolder(), "--wait", "--timeout=120"));
        command.addAll(List.of(arguments));
        run(asServerUser(command));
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
