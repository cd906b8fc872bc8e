package io.shardline.gateway.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.query.rows.RowStream;
import io.shardline.query.rows.Tuple;
import io.shardline.query.sql.Command;
import io.shardline.query.sql.QueryException;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class WireServerTest {
    private final AtomicInteger openBackends = new AtomicInteger();
    private final Queue<Throwable> surprises = new ConcurrentLinkedQueue<>();
    private WireServer server;

    /** Answers a query with its parameters, and knows whether it is in a transaction. */
    private final class Echo implements Backend {
        private char status = 'I';

        @Override
        public Result execute(Command command, List<String> parameters) {
            if (command instanceof Command.Control control) {
                status = control.verb() == Command.Verb.BEGIN ? 'T' : 'I';
                return Result.done(control.verb().name());
            }
            return new Result(
                    "SELECT", parameters.size(), RowStream.of(List.of(Tuple.of(parameters.toArray(String[]::new)))));
        }

        @Override
        public QueryException failed(Throwable cause) {
            if (cause instanceof QueryException known) {
                return known;
            }
            if (!(cause instanceof IOException)) {
                surprises.add(cause);
            }
            return new QueryException(QueryException.INTERNAL, "unexpected");
        }

        @Override
        public char status() {
            return status;
        }

        @Override
        public void idle() {}

        @Override
        public void close() {
            openBackends.decrementAndGet();
        }
    }

    private void start(int connections, Duration drain) throws IOException {
        server = new WireServer(new WireServer.Options(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                user -> user.equals("tester") ? List.of("new", "old") : List.of(),
                null,
                connections,
                1000,
                drain,
                cancellation -> {
                    openBackends.incrementAndGet();
                    return new Echo();
                }));
    }

    private Connection connect(String user, String password) throws SQLException {
        return DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + server.port() + "/any", user, password);
    }

    private RawClient login() throws Exception {
        return new RawClient(server.port()).login("new");
    }

    @AfterEach
    void stop() {
        server.close();
        assertThat(openBackends).hasValue(0);
        assertThat(surprises).isEmpty();
    }

    @Test
    void takesEitherPasswordOfARotationAndNoOther() throws Exception {
        start(10, Duration.ZERO);
        connect("tester", "new").close();
        connect("tester", "old").close();
        assertThatThrownBy(() -> connect("tester", "older")).hasMessageContaining("password authentication failed");
        assertThatThrownBy(() -> connect("other", "new")).hasMessageContaining("password authentication failed");
    }

    @Test
    void skipsToSyncAfterAnError() throws Exception {
        start(10, Duration.ZERO);
        try (RawClient client = login()) {
            for (String sql : List.of("SELEC", "SELECT $1")) {
                client.send('P', "\0" + sql + "\0\0\0");
                client.send('B', "\0\0\0\0\0\1\0\0\0\2hi\0\0");
                client.send('D', "P\0");
                client.send('E', "\0\0\0\0\0");
                client.send('S', "");
            }
            assertThat(client.readUntil('Z')).isEqualTo("EZ");
            assertThat(client.readUntil('D')).isEqualTo("12TD");
            assertThat(client.lastBody()).isEqualTo("\0\1\0\0\0\2hi");
        }
    }

    @Test
    void refusesAnOversizedMessageWithoutWaitingForIt() throws Exception {
        start(10, Duration.ZERO);
        try (RawClient client = login()) {
            client.write(ByteBuffer.allocate(5)
                    .put((byte) 'Q')
                    .putInt(Integer.MAX_VALUE)
                    .array());
            client.readUntil('E');
            assertThat(client.lastBody()).contains("08P01", "limit of 1000 bytes");
        }
    }

    @Test
    void tellsAClientBeyondTheLimitWhy() throws Exception {
        start(1, Duration.ZERO);
        try (RawClient first = login()) {
            assertThatThrownBy(() -> connect("tester", "new")).hasMessageContaining("limit of 1 connections");
            first.finish();
        }
        connect("tester", "new").close();
    }

    @Test
    void damagedMessagesHarmNoOtherSession() throws Exception {
        start(100, Duration.ZERO);
        ByteArrayOutputStream valid = new ByteArrayOutputStream();
        List.of("P\0SELECT $1\0\0\0", "B\0\0\0\0\0\1\0\0\0\2hi\0\0", "DP\0", "E\0\0\0\0\0", "CS\0", "S", "QSELECT 1\0")
                .forEach(message -> valid.writeBytes(RawClient.message(message.charAt(0), message.substring(1))));
        Random random = new Random(1);
        try (RawClient bystander = login()) {
            for (int round = 0; round < 1500; round++) {
                byte[] bytes = Arrays.copyOf(valid.toByteArray(), 1 + random.nextInt(valid.size()));
                for (int edits = random.nextInt(4); edits > 0; edits--) {
                    bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(256);
                }
                try (RawClient client = round % 5 == 0 ? new RawClient(server.port()) : login()) {
                    client.write(bytes);
                    client.finish();
                } catch (SocketException expected) {
                    // The server hung up with input unread. A server that hangs gives a timeout, which is no such
                    // error.
                }
            }
            bystander.send('Q', "SELECT 1\0");
            assertThat(bystander.readUntil('Z')).isEqualTo("TDCZ");
        }
    }

    @Test
    void tenThousandReconnectsLeaveMemoryFlat() throws Exception {
        start(100, Duration.ZERO);
        long before = 0;
        for (int round = 0; round < 10_500; round++) {
            before = round == 500 ? liveBytes() : before;
            try (RawClient client = login()) {
                client.finish();
            }
        }
        assertThat(liveBytes() - before).isLessThan(3 << 20);
    }

    @Test
    void closingDropsIdleClientsAndWaitsForTransactions() throws Exception {
        start(10, Duration.ofMinutes(1));
        try (RawClient idle = login();
                RawClient busy = login()) {
            busy.send('Q', "BEGIN\0");
            busy.readUntil('Z');
            CompletableFuture<Void> closing = CompletableFuture.runAsync(server::close);
            assertThatThrownBy(() -> idle.readUntil('Z')).isInstanceOfAny(EOFException.class, SocketException.class);
            busy.send('Q', "SELECT 1\0");
            assertThat(busy.readUntil('Z')).isEqualTo("TDCZ");
            assertThat(closing).isNotDone();
            busy.send('Q', "COMMIT\0");
            assertThat(busy.readUntil('Z')).isEqualTo("CZ");
            assertThat(closing).succeedsWithin(Duration.ofSeconds(10));
        }
    }

    @Test
    void closingLetsAConnectionThatHasJustLoggedInRunItsTransaction() throws Exception {
        start(10, Duration.ofMinutes(1));
        try (RawClient fresh = login();
                RawClient used = login()) {
            used.send('Q', "BEGIN\0");
            used.readUntil('Z');
            used.send('Q', "COMMIT\0");
            used.readUntil('Z');
            CompletableFuture<Void> closing = CompletableFuture.runAsync(server::close);
            assertThatThrownBy(() -> used.readUntil('Z')).isInstanceOfAny(EOFException.class, SocketException.class);
            for (String statement : List.of("SELECT 1\0", "BEGIN\0", "COMMIT\0")) {
                fresh.send('Q', statement);
                assertThat(fresh.readUntil('Z')).endsWith("CZ");
            }
            assertThat(closing).succeedsWithin(Duration.ofSeconds(10));
        }
    }

    @Test
    void theDrainDoesNotRunOutWhileTheServerMayWait() throws Exception {
        start(10, Duration.ZERO);
        try (RawClient busy = login()) {
            busy.send('Q', "BEGIN\0");
            busy.readUntil('Z');
            CountDownLatch asked = new CountDownLatch(3);
            CompletableFuture<Void> closing = CompletableFuture.runAsync(() -> server.closeAfter(() -> {
                asked.countDown();
                return true;
            }));
            assertThat(asked.await(30, TimeUnit.SECONDS)).isTrue();
            busy.send('Q', "COMMIT\0");
            assertThat(busy.readUntil('Z')).isEqualTo("CZ");
            assertThat(closing).succeedsWithin(Duration.ofSeconds(10));
        }
    }

    @Test
    void closingCutsOffWhatOutlastsTheDrain() throws Exception {
        start(10, Duration.ofMillis(50));
        try (RawClient busy = login()) {
            busy.send('Q', "BEGIN\0");
            busy.readUntil('Z');
            server.close();
            assertThatThrownBy(() -> busy.readUntil('Z')).isInstanceOfAny(EOFException.class, SocketException.class);
        }
    }

    private static long liveBytes() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
