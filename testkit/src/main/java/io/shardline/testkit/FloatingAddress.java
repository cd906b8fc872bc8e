package io.shardline.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One loopback port that leads to whichever server is the primary, as a managed service's host name does. */
public final class FloatingAddress implements AutoCloseable {
    private final ServerSocket listener;
    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private volatile int target;

    public FloatingAddress(PostgresServer server) {
        target = server.port();
        try {
            listener = new ServerSocket(Ports.free(), 200, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket client = listener.accept();
                inBackground(() -> relay(client));
            }
        });
    }

    /** The same database and role, through this address. */
    public TestDatabase of(TestDatabase database) {
        return new TestDatabase(listener.getLocalPort(), database.name(), database.user(), database.password());
    }

    /** New connections go there. Those that are open stay where they are. */
    public void moveTo(PostgresServer server) {
        target = server.port();
    }

    public void cutConnections() {
        open.forEach(socket -> quietly(socket::close));
    }

    private void relay(Socket client) throws IOException {
        open.add(client);
        try (client;
                Socket server = new Socket(InetAddress.getLoopbackAddress(), target)) {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            inBackground(() -> {
                try (server) {
                    client.getInputStream().transferTo(server.getOutputStream());
                }
            });
            server.getInputStream().transferTo(client.getOutputStream());
        } finally {
            open.remove(client);
        }
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(() -> quietly(work), "floating-address");
        thread.setDaemon(true);
        thread.start();
    }

    private static void quietly(Work work) {
        try {
            work.run();
        } catch (IOException closed) {
            // To either end, just a cut connection.
        }
    }

    @Override
    public void close() {
        quietly(listener::close);
        cutConnections();
    }
}
