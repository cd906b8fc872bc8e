package io.shardline.gateway.relay;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** The process behind {@link Relay}. It runs from this one class file, so it uses only the JDK, and no nested class. */
public final class RelayMain {
    static final int ALIVE = '.';
    static final int STOP_LISTENING = '!';
    static final int TICK_MILLIS = 500;

    /** Silence is counted in ticks, so that a machine that slept as a whole cuts nobody off. */
    private static final int FROZEN_TICKS = 10;

    private static final int BACKLOG = 256;
    private static final int BUFFER_BYTES = 1 << 15;

    private final InetAddress address;
    private final int port;
    private final int nodePort;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicInteger silentTicks = new AtomicInteger();
    private ServerSocket listener;
    private boolean stopped;

    private RelayMain(InetAddress address, int wantedPort, int nodePort) throws IOException {
        this.address = address;
        this.nodePort = nodePort;
        listener = new ServerSocket(wantedPort, BACKLOG, address);
        port = listener.getLocalPort();
    }

    /** Takes the address and port to listen on, and the node's port. Prints the port, or why it cannot listen. */
    @SuppressWarnings("SystemOut")
    public static void main(String[] arguments) {
        // A signal to the node's whole process group must not end the connections that the node still drains.
        CompletableFuture<Void> done = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(done::join));
        try {
            RelayMain relay = new RelayMain(
                    InetAddress.getByName(arguments[0]),
                    Integer.parseInt(arguments[1]),
                    Integer.parseInt(arguments[2]));
            System.out.println(relay.port);
            relay.run();
        } catch (IOException e) {
            System.out.println(e.getMessage());
        } finally {
            done.complete(null);
        }
    }

    /** Runs until the input ends, which it also does when the node is killed. */
    private void run() throws IOException {
        accept(listener);
        inBackground(() -> {
            while (true) {
                pause(TICK_MILLIS);
                tick();
            }
        });
        for (int word = System.in.read(); word >= 0; word = System.in.read()) {
            silentTicks.set(0);
            if (word == STOP_LISTENING) {
                stopListening();
            }
        }
        stopListening();
        // The node's last answers may still be on their way.
        for (int waits = 0; waits < 200 && !sockets.isEmpty(); waits++) {
            pause(10);
        }
    }

    private synchronized void tick() {
        if (silentTicks.incrementAndGet() > FROZEN_TICKS) {
            close(listener);
            sockets.forEach(RelayMain::close);
        } else if (listener.isClosed() && !stopped) {
            try {
                listener = new ServerSocket(port, BACKLOG, address);
                accept(listener);
            } catch (IOException expected) {
                // The next tick tries again.
            }
        }
    }

    private synchronized void stopListening() {
        stopped = true;
        close(listener);
    }

    private void accept(ServerSocket from) {
        inBackground(() -> {
            while (!from.isClosed()) {
                try {
                    Socket client = from.accept();
                    inBackground(() -> serve(client));
                } catch (IOException e) {
                    pause(100);
                }
            }
        });
    }

    private void serve(Socket client) {
        Socket node = new Socket();
        sockets.add(client);
        sockets.add(node);
        try (client;
                node) {
            client.setTcpNoDelay(true);
            client.setKeepAlive(true);
            node.setTcpNoDelay(true);
            node.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), nodePort));
            inBackground(() -> copy(client, node));
            copy(node, client);
        } catch (IOException expected) {
            // The client sees its connection end.
        } finally {
            sockets.remove(client);
            sockets.remove(node);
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
