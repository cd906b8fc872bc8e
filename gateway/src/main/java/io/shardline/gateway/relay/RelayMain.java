package io.shardline.gateway.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * The process behind {@link Relay}. It runs from copies of its two class files, so it uses only the JDK.
 *
 * <p>The node that started it gives orders on the standard input, and later nodes on a Unix socket. A node's first line
 * is its own port, and each further line is an order. The relay ends when the last node has hung up.
 */
public final class RelayMain {
    /** A relay outlives upgrades of its node, so raise this number whenever an order or an answer changes. */
    static final int PROTOCOL = 1;

    /** The node is not frozen. This order alone has no answer. */
    static final String ALIVE = "alive";
    /** New connections are to go to this node. The answer is the public port, or why it cannot be had. */
    static final String ACCEPT = "accept";
    /** No new connection is to go to this node. The answer is whether another node takes them. */
    static final String REFUSE = "refuse";

    static final int TICK_MILLIS = 500;

    /** Silence is counted in ticks, so that a machine that slept as a whole cuts nobody off. */
    private static final int FROZEN_TICKS = 10;

    private static final int BACKLOG = 256;
    private static final int BUFFER_BYTES = 1 << 15;

    private final InetAddress address;
    private final String controlSocket;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    /** The newest comes first. */
    private final List<Target> nodes = new ArrayList<>();

    private Optional<ServerSocket> listener = Optional.empty();
    private boolean joinable;
    private int port;

    /** A node, as the relay knows it. */
    static final class Target {
        final int port;
        final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
        boolean accepting;
        int silentTicks;

        Target(int port) {
            this.port = port;
        }

        boolean isFrozen() {
            return silentTicks > FROZEN_TICKS;
        }
    }

    private RelayMain(InetAddress address, int port, String controlSocket) {
        this.address = address;
        this.port = port;
        this.controlSocket = controlSocket;
    }

    /** Takes the address and the port to listen on, and the path of the Unix socket, which is empty for none. */
    @SuppressWarnings("SystemOut")
    public static void main(String[] arguments) throws IOException {
        RelayMain relay =
                new RelayMain(InetAddress.getByName(arguments[0]), Integer.parseInt(arguments[1]), arguments[2]);
        // A signal to the node's whole process group must not end the connections that the node still drains.
        Runtime.getRuntime().addShutdownHook(new Thread(relay.ended::join));
        inBackground(() -> {
            while (true) {
                pause(TICK_MILLIS);
                relay.tick();
            }
        });
        relay.obey(System.in, System.out);
        relay.ended.join();
    }

    /** Runs until the input ends, which it also does when the node is killed. */
    private void obey(InputStream input, OutputStream answers) {
        BufferedReader orders = new BufferedReader(new InputStreamReader(input, UTF_8));
        Optional<Target> joined = Optional.empty();
        try {
            Target node = new Target(Integer.parseInt(orders.readLine()));
            joined = Optional.of(node);
            send(answers, join(node));
            for (String order = orders.readLine(); order != null; order = orders.readLine()) {
                switch (order) {
                    case ACCEPT -> send(answers, accept(node));
                    case REFUSE -> send(answers, refuse(node));
                    default -> noteAlive(node);
                }
            }
        } catch (IOException | NumberFormatException expected) {
            // The node has gone.
        } finally {
            joined.ifPresent(this::leave);
            endIfUnused();
        }
    }

    private static void send(OutputStream answers, Object answer) throws IOException {
        answers.write((answer + "\n").getBytes(UTF_8));
        answers.flush();
    }

    private synchronized int join(Target node) throws IOException {
        if (ended.isDone()) {
            throw new IOException("The relay has ended");
        }
        nodes.add(0, node);
        return port;
    }

    private synchronized String accept(Target node) {
        try {
            listen();
            letOthersJoin();
            node.accepting = true;
            return Integer.toString(port);
        } catch (IOException e) {
            return String.valueOf(e.getMessage());
        }
    }

    private synchronized boolean refuse(Target node) {
        node.accepting = false;
        if (newestReady().isEmpty()) {
            stopListening();
        }
        return nodes.stream().anyMatch(other -> other.accepting);
    }

    private synchronized void noteAlive(Target node) {
        node.silentTicks = 0;
    }

    private void leave(Target node) {
        refuse(node);
        // The node's last answers may still be on their way.
        for (int waits = 0; waits < 200 && !node.sockets.isEmpty(); waits++) {
            pause(10);
        }
        synchronized (this) {
            nodes.remove(node);
        }
    }

    private synchronized void endIfUnused() {
        if (nodes.isEmpty()) {
            ended.complete(null);
        }
    }

    private synchronized Optional<Target> newestReady() {
        return nodes.stream().filter(node -> node.accepting && !node.isFrozen()).findFirst();
    }

    private synchronized void tick() {
        nodes.forEach(node -> node.silentTicks++);
        try {
            if (newestReady().isPresent()) {
                listen();
            } else {
                stopListening();
            }
        } catch (IOException expected) {
            // The next tick tries again.
        }
        nodes.stream().filter(Target::isFrozen).forEach(node -> node.sockets.forEach(RelayMain::close));
    }

    private void listen() throws IOException {
        if (listener.isEmpty()) {
            ServerSocket opened = new ServerSocket(port, BACKLOG, address);
            listener = Optional.of(opened);
            port = opened.getLocalPort();
            inBackground(() -> acceptClients(opened));
        }
    }

    private void stopListening() {
        listener.ifPresent(RelayMain::close);
        listener = Optional.empty();
    }

    /** We hold the public port by now, so a socket file that is in the way was left by a relay that has ended. */
    private void letOthersJoin() throws IOException {
        if (joinable || controlSocket.isEmpty()) {
            return;
        }
        Files.deleteIfExists(Path.of(controlSocket));
        ServerSocketChannel control =
                ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(controlSocket));
        joinable = true;
        inBackground(() -> acceptNodes(control));
    }

    private void acceptNodes(ServerSocketChannel control) {
        while (control.isOpen()) {
            try {
                SocketChannel node = control.accept();
                inBackground(() -> {
                    obey(Channels.newInputStream(node), Channels.newOutputStream(node));
                    close(node);
                });
            } catch (IOException e) {
                pause(100);
            }
        }
    }

    private void acceptClients(ServerSocket from) {
        while (!from.isClosed()) {
            try {
                Socket client = from.accept();
                newestReady().ifPresentOrElse(node -> inBackground(() -> serve(client, node)), () -> close(client));
            } catch (IOException e) {
                pause(100);
            }
        }
    }

    private static void serve(Socket client, Target target) {
        Socket node = new Socket();
        target.sockets.add(client);
        target.sockets.add(node);
        try (client;
                node) {
            client.setTcpNoDelay(true);
            client.setKeepAlive(true);
            node.setTcpNoDelay(true);
            node.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), target.port));
            inBackground(() -> copy(client, node));
            copy(node, client);
        } catch (IOException expected) {
            // The client sees its connection end.
        } finally {
            target.sockets.remove(client);
            target.sockets.remove(node);
        }
    }

    private static void copy(Socket from, Socket to) {
        byte[] buffer = new byte[BUFFER_BYTES];
        try {
            for (int length = from.getInputStream().read(buffer);
                    length >= 0;
                    length = from.getInputStream().read(buffer)) {
                to.getOutputStream().write(buffer, 0, length);
            }
        } catch (IOException expected) {
            // The other side learns of it as the end of its input.
        }
        close(to::shutdownOutput);
    }

    private static void close(Closeable socket) {
        try {
            socket.close();
        } catch (IOException expected) {
            // It is closed already.
        }
    }

    private static void inBackground(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    private static void pause(int millis) {
        LockSupport.parkNanos(millis * 1_000_000L);
    }
}
