package io.shardline.integration.ingest;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Deployment;
import io.shardline.testkit.ServiceProcess;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Work that would not fit into a node's heap all at once takes turns. */
class SmallHeapTest {
    private static final int LONG_ROW = 15_000_000;
    private static final Instant ARCHIVED = Deployment.PAST;
    private static final Instant HOT = ARCHIVED.plusSeconds(3600);

    private static Deployment line;
    private static ServiceProcess node;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        line = new Deployment(folder);
        line.coordinator.execute(
                "CREATE TABLE notes (ts timestamptz NOT NULL, id integer, body text) PARTITION BY RANGE (ts)");
        line.configure("public.api_calls", "public.notes");
        line.configure("api-token-file: token", "api-token: \"${TOKEN}\"");
        line.configure("server: {port: 0", "server: {port: \"${HTTP_PORT}\"");
        node = new ServiceProcess(
                "node",
                line.file("shardline.yaml"),
                List.of("-Xmx768m", "-XX:+ExitOnOutOfMemoryError", "-XX:TieredStopAtLevel=1"));
        node.awaitReady();
        assertOk(node.job("precreate", Map.of("from", ARCHIVED, "to", HOT.plusSeconds(3600))));
        assertOk(node.job("archive", Map.of("from", ARCHIVED, "to", HOT)));
    }

    @AfterAll
    static void stop() {
        node.close();
        line.close();
    }

    @Test
    void eightLongRowsAreStored() throws Exception {
        // One letter outside Latin-1 makes Java take two bytes for each.
        String body = "Ω" + "x".repeat(LONG_ROW - 1);
        byte[] csv = ("ts,id,body\n" + HOT + ",1," + body + "\n").getBytes(StandardCharsets.UTF_8);
        atOnce(8, () -> node.ingest("public.notes", BodyPublishers.ofByteArray(csv)))
                .forEach(SmallHeapTest::assertOk);
        assertThat(line.coordinator.value(
                        "SELECT count(*), min(length(body)) FROM notes WHERE ts = '" + HOT + "' AND id = 1"))
                .isEqualTo("8|" + LONG_ROW);
    }

    @Test
    void aLongRowInTheMiddleOfAParquetFileLosesAndDoublesNone() throws Exception {
        Path file = line.file("long.parquet");
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement()) {
            statement.execute("""
                    COPY (SELECT '%s' AS ts, 100 + n AS id, repeat('x', CASE n WHEN 5 THEN 2000000 ELSE n END) AS body
                          FROM range(10) rows (n)) TO '%s'
                    """.formatted(HOT, file));
        }
        assertOk(node.ingest("public.notes", BodyPublishers.ofByteArray(Files.readAllBytes(file))));
        assertThat(line.coordinator.value("SELECT count(*), sum(id), sum(length(body)) FROM notes WHERE ts = '" + HOT
                        + "' AND id >= 100"))
                .isEqualTo("10|1045|2000040");
    }

    @Test
    void twentyQueriesReadManyLateRows() throws Exception {
        // Straight into the late table, since postgres_fdw would take far longer over them.
        String late = line.coordinator.value(
                "SELECT oid::regclass FROM pg_class WHERE relname LIKE '%\\_late' AND relkind = 'r'");
        line.coordinator.execute(
                "INSERT INTO %s SELECT pg_current_xact_id(), '%s', g, repeat(md5(g::text), 32) FROM generate_series(1, 60000) g"
                        .formatted(late, ARCHIVED));
        String from = " FROM notes WHERE ts < '" + HOT + "'";
        assertThat(atOnce(20, () -> line.coordinator.value("SELECT length(body)" + from + " AND id = 7")))
                .containsOnly("1024");
        assertThat(atOnce(20, () -> line.coordinator.value("SELECT length(body)" + from + " AND id <= 15000 LIMIT 1")))
                .containsOnly("1024");
    }

    private static void assertOk(HttpResponse<String> response) {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    }

    private static <T> List<T> atOnce(int count, Callable<T> work) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<T> results = new ArrayList<>();
            for (Future<T> result : threads.invokeAll(Collections.nCopies(count, work))) {
                results.add(result.get());
            }
            return results;
        } finally {
            threads.shutdown();
        }
    }
}
