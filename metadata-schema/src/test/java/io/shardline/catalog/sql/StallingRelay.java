package io.shardline.catalog.sql;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Passes TCP connections on to a port on loopback. A stalled connection stays open, and carries nothing. */
final class StallingRelay implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private final Set<Socket> stalled = ConcurrentHashMap.newKeySet();
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile boolean frozen;

    StallingRelay(int serverPort) throws IOException {
        var unused = threads.submit(() -> {
            while (true) {
                Socket client = listener.accept();
                Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
                open.addAll(Set.of(client, server));
                threads.execute(() -> pass(client, server));
                threads.execute(() -> pass(server, client));
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    /** As a firewall that has forgotten its connections: new ones work. */
    void stallOpenConnections() {
        stalled.addAll(open);
    }

    /** As a server whose processes are stopped while its kernel runs. */
    void freeze() {
        frozen = true;
    }

    private void pass(Socket from, Socket to) {
        byte[] buffer = new byte[8192];
        try (to) {
            for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
                if (frozen || stalled.contains(from)) {
                    closed.await();
                }
                to.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException | InterruptedException ended) {
            // One side has left, or the relay is closing.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        closed.countDown();
        for (Socket socket : open) {
            socket.close();
        }
        threads.shutdown();
    }
}
