package io.shardline.integration.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.testkit.Answer;
import io.shardline.testkit.ServiceProcess;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FailoverIT {
    private static final String COUNT = "SELECT count(*) FROM events WHERE ts < '" + Cluster.hour(1) + "'";

    /** The node that the coordinator tries first. */
    private static final String FIRST_NODE = """
            SELECT substring(name FROM 'node(\\d)') FROM shardline.node, pg_foreign_server, pg_options_to_table(srvoptions)
            WHERE srvname = 'shardline_gateway' AND option_name = 'port' AND split_part(option_value, ',', 1) = gateway_port::text
            """;

    @TempDir
    Path home;

    @Test
    void newQueriesWorkWithinFiveSecondsOfAKill() throws Exception {
        // The lease outlasts the test, so the dead node stays on the coordinator's list.
        try (Cluster cluster = new Cluster(home, home, 2, Duration.ofMinutes(5));
                Connection old = cluster.coordinator().connect()) {
            TestDatabase db = cluster.coordinator();
            db.execute("INSERT INTO events SELECT '" + Cluster.hour(0) + "', 1, generate_series(1, 100)");
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> db.value("SELECT state FROM shardline.partitions ORDER BY range_start LIMIT 1")
                            .equals("archived"));
            assertThat(Answer.rows(old, COUNT)).containsExactly("100");
            ServiceProcess first = cluster.nodes.get((int) db.number(FIRST_NODE));

            long start = System.nanoTime();
            first.kill();
            assertThat(db.rows(COUNT)).as("in a new session").containsExactly("100");
            assertThat(Answer.rows(old, COUNT))
                    .as("in a session that had used the gateway")
                    .containsExactly("100");
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(5));
        }
    }
}
