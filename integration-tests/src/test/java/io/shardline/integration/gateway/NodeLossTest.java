package io.shardline.integration.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.testkit.Answer;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.ServiceProcess;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the coordinator's sessions see when the process of their gateway freezes, stops or is killed. */
class NodeLossTest {
    private static final String READ = "SELECT count(*) FROM api_calls WHERE ts < now() - interval '1 day'";
    private static final Duration SECONDS = Duration.ofSeconds(12);

    private static final List<TestDatabase> SHARDS = new ArrayList<>();
    private static Deployment line;
    private static ServiceProcess node;

    private final List<Connection> sessions = new ArrayList<>();

    @BeforeAll
    static void archive(@TempDir Path folder) throws Exception {
        for (int shard = 0; shard < 4; shard++) {
            SHARDS.add(PostgresServer.shared().createDatabase());
        }
        line = new Deployment(folder, SHARDS.toArray(TestDatabase[]::new));
        line.configure(
                "gateway: {port: 0",
                "gateway: {bind: 0.0.0.0, advertised-host: 127.0.0.1, port: \"${GATEWAY_PORT:-0}\"");
        line.configure("server: {port: 0", "server: {port: \"${HTTP_PORT:-0}\"");
        node = new ServiceProcess("node", line.file("shardline.yaml"), List.of("-XX:TieredStopAtLevel=1"));
        node.awaitReady();
        line.fill(1, 10);
        line.succeed("run", "archive");
    }

    @AfterAll
    static void drop() {
        node.close();
        line.close();
        SHARDS.forEach(TestDatabase::close);
    }

    @BeforeEach
    void revive() {
        node.revive();
        node.awaitReady();
    }

    @AfterEach
    void disconnect() throws SQLException {
        node.signal("CONT");
        for (Connection session : sessions) {
            session.close();
        }
    }

    @Test
    void aFrozenNodeHangsNoSessionAndServesAgainWhenItWakes() throws SQLException {
        Connection connected = session(READ);
        Connection inTransaction = session("BEGIN; " + READ);
        Connection fresh = session("SELECT 1");

        node.signal("STOP");
        List<CompletableFuture<Answer>> answers = List.of(connected, inTransaction, fresh).stream()
                .map(session ->
                        CompletableFuture.supplyAsync(() -> Answer.of(session, READ), work -> new Thread(work).start()))
                .toList();
        answers.forEach(answer -> assertThat(answer)
                .succeedsWithin(SECONDS)
                .extracting(Answer::sqlState)
                .asString()
                .startsWith("08"));

        node.signal("CONT");
        await().atMost(SECONDS).until(() -> Answer.of(connected, READ).rows().equals(List.of("10")));
    }

    @Test
    void aTransactionThatOutlastsTheDrainCommitsUnlessItHasLateRows() throws SQLException {
        Connection reader = session("BEGIN; " + READ + "; " + insertHot(1));
        Connection lateWriter = session("BEGIN; " + insertHot(2) + "; " + insert(2, "'" + Deployment.PAST + "'"));
        Connection rereader = session("BEGIN; " + READ);

        node.signal("TERM");
        node.handle().onExit().join();

        assertThat(Answer.of(reader, "COMMIT").message()).isNull();
        assertThat(Answer.of(lateWriter, "COMMIT").sqlState()).startsWith("08");
        assertThat(Answer.of(rereader, READ).sqlState()).startsWith("08");
        assertThat(hotRows(1)).isEqualTo(4);
        assertThat(hotRows(2)).isZero();
    }

    @Test
    void aTransactionWhoseNodeIsKilledStoresNothing() throws SQLException {
        Connection reader = session("BEGIN; " + READ + "; " + insertHot(3));

        node.kill();

        assertThat(Answer.of(reader, "COMMIT").sqlState()).startsWith("08");
        assertThat(hotRows(3)).isZero();
    }

    /** A row in each of four hours, and so on each shard. */
    private static String insertHot(int id) {
        return insert(id, "now() + generate_series(0, 3) * interval '1 hour'");
    }

    private static String insert(int id, String time) {
        return "INSERT INTO api_calls SELECT %s, %d, 1, 'eu', 'GET', '/', 200, 1, 1, 1".formatted(time, -id);
    }

    private static long hotRows(int id) {
        return line.coordinator.number(
                "SELECT count(*) FROM api_calls WHERE ts > now() - interval '1 hour' AND id = " + -id);
    }

    private Connection session(String statements) throws SQLException {
        Connection session = line.coordinator.connect();
        sessions.add(session);
        Answer.rows(session, statements);
        return session;
    }
}
