package io.shardline.gateway.relay;

import io.shardline.support.PeriodicTasks;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A small process that owns the gateway's port and passes bytes on to this node. It exists for two reasons.
 *
 * <p>It hangs up on everybody while the node is frozen. The kernel keeps a frozen process's sockets alive, and
 * postgres_fdw has no timeout that would end its wait.
 *
 * <p>It also lets a new node replace this one without closing the port: the new node joins the running relay and gets
 * the new connections, while the open ones stay with this node.
 */
public final class Relay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);

    private final InetSocketAddress address;
    private final int nodePort;
    private final Path classFolder;
    private final @Nullable Path controlSocket;
    private final PeriodicTasks heartbeat = new PeriodicTasks();
    private volatile int port;
    private RelayLink link;
    private State state = State.STANDING_BY;

    private enum State {
        /** The node has joined its predecessor's relay, and gets no connections yet. */
        STANDING_BY,
        ACCEPTING,
        STOPPING
    }

    /**
     * Joins the relay that answers on the control socket and stands by, or else starts one and accepts at once.
     *
     * @param nodePort where this node listens, on loopback
     * @param controlSocket from {@link #socketIn}, or null if no other node may share the relay
     */
    public Relay(InetSocketAddress address, int nodePort, Path classFolder, @Nullable Path controlSocket)
            throws IOException {
        this.address = address;
        this.nodePort = nodePort;
        this.classFolder = classFolder;
        this.controlSocket = controlSocket;
        port = address.getPort();
        link = open();
        heartbeat.every(Duration.ofMillis(RelayMain.TICK_MILLIS), "relay", this::beat);
    }

    /** A node of another installation, or for another address, gets another name, and so finds the port in use. */
    public static Path socketIn(Path runFolder, String installation, InetSocketAddress address) {
        String identity = installation + " " + address.getAddress().getHostAddress() + " " + address.getPort();
        return runFolder.resolve("relay%d-%08x".formatted(RelayMain.PROTOCOL, identity.hashCode()));
    }

    public int port() {
        return port;
    }

    /** From now on, new connections come to this node. */
    public synchronized void accept() throws IOException {
        port = link.askForPort(RelayMain.ACCEPT);
        state = State.ACCEPTING;
    }

    /** Takes no new connections, and keeps the open ones. Returns whether another node takes the new ones. */
    public synchronized boolean refuse() {
        state = State.STOPPING;
        try {
            return Boolean.parseBoolean(link.ask(RelayMain.REFUSE));
        } catch (IOException e) {
            LOG.debug("The relay has ended before its node", e);
            return false;
        }
    }

    private synchronized void beat() {
        try {
            link.tell(RelayMain.ALIVE);
        } catch (IOException ended) {
            if (state != State.STOPPING) {
                reopen();
            }
        }
    }

    private void reopen() {
        try {
            link.hangUp();
            link = open();
            LOG.warn("The gateway's relay process had ended, and was started again");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private RelayLink open() throws IOException {
        if (controlSocket != null) {
            try {
                return join(RelayLink.connect(controlSocket));
            } catch (IOException e) {
                LOG.debug("There is no relay to join at {}: {}", controlSocket, e.getMessage());
            }
        }
        try {
            return join(
                    RelayLink.launch(classFolder, new InetSocketAddress(address.getAddress(), port), controlSocket));
        } finally {
            // A relay that has answered has loaded its classes.
            removeClassFolder();
        }
    }

    private void removeClassFolder() throws IOException {
        try (Stream<Path> paths = Files.walk(classFolder)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }

    private RelayLink join(RelayLink opened) throws IOException {
        try {
            port = opened.askForPort(Integer.toString(nodePort));
            if (opened.isOwn() || state == State.ACCEPTING) {
                port = opened.askForPort(RelayMain.ACCEPT);
                state = State.ACCEPTING;
            }
            return opened;
        } catch (IOException e) {
            opened.hangUp();
            throw e;
        }
    }

    @Override
    public void close() {
        boolean succeeded = refuse();
        heartbeat.close();
        link.hangUp();
        if (!succeeded) {
            link.awaitExit();
        }
    }
}
