package io.shardline.gateway.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.query.rows.ResultSpool;
import io.shardline.support.PeriodicTasks;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A small process that owns the gateway's port and passes bytes on, and that hangs up on everybody while this node is
 * frozen. The kernel keeps a frozen process's sockets alive, and postgres_fdw has no timeout that would end its wait.
 */
public final class Relay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final String CLASS_FILE = RelayMain.class.getName().replace('.', '/') + ".class";

    private final InetSocketAddress address;
    private final int nodePort;
    private final Path folder;
    private final PeriodicTasks heartbeat = new PeriodicTasks();
    private volatile int port;
    private Process process;
    private boolean stopping;

    /** @param nodePort where this node listens, on loopback */
    public Relay(InetSocketAddress address, int nodePort, ResultSpool scratch) throws IOException {
        this.address = address;
        this.nodePort = nodePort;
        folder = scratch.newPath();
        port = address.getPort();
        process = launch();
        heartbeat.every(Duration.ofMillis(RelayMain.TICK_MILLIS), "relay", this::beat);
    }

    public int port() {
        return port;
    }

    /** Refuses new connections, and keeps the open ones. */
    public synchronized void stopListening() throws IOException {
        if (!stopping) {
            stopping = true;
            say(RelayMain.STOP_LISTENING);
        }
    }

    private synchronized void beat() {
        try {
            if (process.isAlive()) {
                say(RelayMain.ALIVE);
            } else if (!stopping) {
                process = launch();
                LOG.warn("The gateway's relay process had ended, and was started again");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void say(int word) throws IOException {
        process.getOutputStream().write(word);
        process.getOutputStream().flush();
    }

    /** The class is copied out because it may lie in a jar within a jar. */
    private Process launch() throws IOException {
        Path copy = folder.resolve(CLASS_FILE);
        Files.createDirectories(Objects.requireNonNull(copy.getParent()));
        try (InputStream code = Objects.requireNonNull(RelayMain.class.getResourceAsStream("/" + CLASS_FILE))) {
            Files.copy(code, copy);
            Process started = command().start();
            String answer = String.valueOf(started.inputReader(UTF_8).readLine());
            if (!answer.matches("\\d+")) {
                started.destroyForcibly();
                throw new IOException(answer);
            }
            port = Integer.parseInt(answer);
            return started;
        } finally {
            Files.deleteIfExists(copy);
        }
    }

    private ProcessBuilder command() {
        ProcessBuilder command = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xms8m",
                        "-Xmx512m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-Xlog:disable",
                        "-cp",
                        ".",
                        RelayMain.class.getName(),
                        address.getAddress().getHostAddress(),
                        Integer.toString(port),
                        Integer.toString(nodePort))
                .directory(folder.toFile())
                .redirectErrorStream(true);
        // The node's agents and heap size are not meant for this process.
        command.environment().keySet().removeIf(name -> name.matches(".*JAVA.*_OPTIONS"));
        return command;
    }

    @Override
    public synchronized void close() throws IOException {
        stopping = true;
        heartbeat.close();
        process.getOutputStream().close();
        process.onExit().completeOnTimeout(process, 5, TimeUnit.SECONDS).join().destroyForcibly();
    }
}
