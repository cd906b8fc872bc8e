package io.shardline.integration.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Rig;
import io.shardline.testkit.Answer;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A pool of sessions on the coordinator that is larger than a shard's limit on connections. */
class ShardRoomTest {
    private static final String INSERT = "INSERT INTO events (ts, id) VALUES ('2026-01-01Z', 1)";
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @Test
    void pooledSessionsDoNotFillADefaultShard() throws SQLException {
        List<Connection> pool = new ArrayList<>();
        try (EmbeddedServer server =
                        EmbeddedServer.launch(ServerOptions.defaults().set("max_connections", "100"));
                Rig rig = Rig.withShards(0)) {
            TestDatabase shard = server.createDatabase();
            rig.shards.put("s1", shard);
            rig.events();
            rig.start().backfill(Rig.DAY, Rig.hour(1));
            await().atMost(PATIENCE).until(() -> options(rig).containsKey("options"));

            pool.add(rig.db.connect());
            Answer.rows(pool.get(0), INSERT);
            await().atMost(PATIENCE).until(() -> connections(shard) == 0);
            Answer.rows(pool.get(0), INSERT);
            assertThat(options(rig)).doesNotContainKey("keep_connections");

            while (pool.size() < 150) {
                pool.add(rig.db.connect());
            }
            await().atMost(PATIENCE).until(() -> options(rig).containsKey("keep_connections"));
            for (Connection session : pool) {
                Answer.rows(session, INSERT);
            }
            assertThat(rig.db.number("SELECT count(*) FROM events")).isEqualTo(152);

            for (Connection session : pool) {
                session.close();
            }
            await().atMost(PATIENCE).until(() -> !options(rig).containsKey("keep_connections"));
        }
    }

    private static Map<String, String> options(Rig rig) {
        return Gateways.options(rig.db, "shardline_shard_s1");
    }

    private static long connections(TestDatabase shard) {
        return shard.number("SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'shardline_fdw%'");
    }
}
