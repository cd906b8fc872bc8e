package io.shardline.gateway.wire;

import io.shardline.query.rows.CancellableWork;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.sql.QueryException;
import io.shardline.support.PeriodicTasks;
import io.shardline.support.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens for PostgreSQL clients, and gives each a thread and a {@link Backend}. */
public final class WireServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WireServer.class);
    private static final Duration LOGIN_TIMEOUT = Duration.ofSeconds(15);
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);
    /** Room for cancel requests, and for telling a client why it is refused, when the limit of connections is reached. */
    private static final int SPARE_SOCKETS = 64;
    /** How often cancels are repeated and, while the server closes, idle connections are ended. */
    private static final Duration TICK = Duration.ofMillis(100);

    /**
     * How to serve.
     *
     * @param passwords those that are valid for a user now, each as it is or as its SCRAM keys
     * @param tls if given, clients must use it, unless the peers allow plaintext
     * @param drain how long open transactions may go on after {@link #close}
     */
    public record Options(
            InetSocketAddress address,
            Function<String, List<String>> passwords,
            @Nullable Supplier<SSLContext> tls,
            int maxConnections,
            int maxMessageBytes,
            Duration drain,
            Function<Cancellation, Backend> backends) {}

    interface Dialogue {
        void run() throws IOException;
    }

    private final Options options;
    private final Peers peers;
    private final PeriodicTasks periodicTasks = new PeriodicTasks();
    private final ServerSocket listener;
    private final Semaphore freeSlots;
    private final Map<Long, ClientConnection> clients = new ConcurrentHashMap<>();
    private final SecureRandom random = new SecureRandom();
    private final ExecutorService threads = Executors.newCachedThreadPool(threads("gateway"));
    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, threads("gateway-timer"));

    public WireServer(Options options) throws IOException {
        this(options, new Peers() {});
    }

    public WireServer(Options options, Peers peers) throws IOException {
        this.options = options;
        this.peers = peers;
        freeSlots = new Semaphore(options.maxConnections());
        listener = new ServerSocket(
                options.address().getPort(), 256, options.address().getAddress());
        timer.setRemoveOnCancelPolicy(true);
        threads.execute(this::accept);
        periodicTasks.every(TICK, "cancels", () -> clients.values().forEach(ClientConnection::enforceCancel));
        periodicTasks.every(TICK.multipliedBy(2), "cancels on other nodes", this::fetchCancels);
    }

    /** Makes daemon threads that have room for a deeply nested statement. */
    public static ThreadFactory threads(String name) {
        return Threads.named(name, CancellableWork.STACK_BYTES);
    }

    public int port() {
        return listener.getLocalPort();
    }

    public int connections() {
        return options.maxConnections() - freeSlots.availablePermits();
    }

    private void accept() {
        while (!isClosing()) {
            try {
                start(listener.accept());
            } catch (IOException e) {
                if (!isClosing()) {
                    LOG.warn("Could not accept a connection: {}", e.toString());
                    LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
                }
            }
        }
    }

    private void start(Socket socket) throws IOException {
        if (clients.size() >= options.maxConnections() + SPARE_SOCKETS) {
            socket.close();
            return;
        }
        // The upper half is the process id of BackendKeyData, which libpq wants positive.
        long key = (random.nextLong() >>> 2) | (1L << 32);
        try {
            ClientConnection client = new ClientConnection(this, options, socket, key);
            Future<?> deadline =
                    timer.schedule(client::closeIfAnonymous, LOGIN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            clients.put(key, client);
            threads.execute(() -> {
                try {
                    client.serve();
                } finally {
                    deadline.cancel(false);
                    clients.remove(key);
                }
            });
        } catch (IOException | RejectedExecutionException e) {
            clients.remove(key);
            socket.close();
        }
    }

    void admit(Dialogue dialogue) throws IOException {
        if (!freeSlots.tryAcquire()) {
            throw new QueryException(
                            QueryException.TOO_MANY_CONNECTIONS,
                            "the Shardline gateway has its limit of " + options.maxConnections() + " connections")
                    .hint("Raise shardline.gateway.max-connections to the coordinator's max_connections.");
        }
        try {
            dialogue.run();
        } finally {
            freeSlots.release();
        }
    }

    /** A load balancer may give a cancel request to any node. */
    void cancel(long key) {
        ClientConnection client = clients.get(key);
        if (client != null) {
            client.cancel();
        } else {
            peers.passOnCancel(key);
        }
    }

    /** Applies the cancels that other nodes received. One that is older than the statement was meant for an earlier one. */
    private void fetchCancels() {
        Map<Long, ClientConnection> slow = new HashMap<>(clients);
        slow.values().removeIf(client -> !client.hasWorkedSince(System.nanoTime() - TICK.toNanos()));
        if (slow.isEmpty()) {
            return;
        }
        long now = System.nanoTime();
        peers.cancelsFor(slow.keySet()).forEach((key, age) -> {
            ClientConnection client = slow.get(key);
            if (client != null && client.hasWorkedSince(now - age.toNanos())) {
                client.cancel();
            }
        });
    }

    boolean allowsPlaintext() {
        return options.tls() == null || peers.allowPlaintext();
    }

    boolean isClosing() {
        return listener.isClosed();
    }

    /** Stops listening, lets open transactions finish for a while, then cuts off the rest. */
    @Override
    public void close() {
        closeAfter(() -> false);
    }

    /** As {@link #close}, but the open transactions' time starts to run out only once {@code mayWait} is false. */
    public void closeAfter(BooleanSupplier mayWait) {
        if (isClosing()) {
            return;
        }
        try {
            listener.close();
            threads.shutdown();
            periodicTasks.nowAndEvery(TICK, "drain", () -> clients.values().forEach(ClientConnection::closeIfAtRest));
            while (!threads.isTerminated() && mayWait.getAsBoolean()) {
                threads.awaitTermination(TICK.toMillis(), TimeUnit.MILLISECONDS);
            }
            if (!threads.awaitTermination(options.drain().toMillis(), TimeUnit.MILLISECONDS)) {
                LOG.warn("Cutting off {} connections that are still in a transaction", clients.size());
                clients.values().forEach(ClientConnection::cutOff);
                clients.values().forEach(ClientConnection::cancel);
                threads.awaitTermination(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            }
        } catch (IOException e) {
            LOG.warn("Could not close the listener", e);
        } catch (InterruptedException e) {
            clients.values().forEach(ClientConnection::close);
            Thread.currentThread().interrupt();
        } finally {
            timer.shutdownNow();
            periodicTasks.close();
        }
    }
}
