package io.shardline.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.RetryPolicy;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Starts from the catalog that had no row for a rewrite, with a rewrite in every state. */
class RewriteProofMigrationTest {
    private static final String STORED = """
            INSERT INTO shardline.managed_table (prefix, last_name, shape, fingerprint) VALUES ('t', 't', '{}', '');
            INSERT INTO shardline.block (table_id, range_start, range_end) VALUES (1, '2026-01-01', '2026-02-01');
            INSERT INTO shardline.segment (id, table_id, range_start, range_end, shard, name, shape_version, row_count, watches)
            SELECT id, 1, '2026-01-01', '2026-02-01', shard, id, 1, rows, watches::bigint[] FROM (VALUES
                (1, NULL, 5, '{}'),    (11, 's1', NULL, '{}'),
                (2, 's1', 0, '{}'),    (12, NULL, 0, '{}'),
                (3, 's1', 5, '{}'),    (13, 's2', NULL, '{}'),
                (4, 's1', NULL, '{}'), (14, 's2', 0, '{}'),
                (5, 's1', 5, '{}'),    (15, NULL, NULL, '{}'),
                (21, 's1', 5, '{7,8}'), (22, 's1', 0, '{0}')) stored (id, shard, rows, watches);
            INSERT INTO shardline.partition (table_id, block_id, range_start, range_end, state, segment_id, successor_id, successor_late)
            SELECT 1, 1, date '2026-01-01' + n, date '2026-01-02' + n, state, n, 10 + n, late
            FROM (VALUES (1, 'archived', 3), (2, 'hot', 0), (3, 'hot', 0), (4, 'hot', 0), (5, 'hot', NULL)) stored (n, state, late)
            """;

    private final TestDatabase db = PostgresServer.shared().createDatabase();
    private final Database database = new Database("test", Endpoint.of(db.url(), db.user(), db.password()), 4);

    @BeforeEach
    void storeRewrites() {
        migrateTo("13");
        db.execute(STORED);
    }

    @AfterEach
    void close() {
        database.close();
        db.close();
    }

    @Test
    void storedDropConditionsAreConverted() {
        migrateTo("latest");

        assertThat(conditionsOf(21)).isEqualTo(new DropConditions(List.of(7L, 8L), false));
        assertThat(conditionsOf(22)).isEqualTo(DropConditions.EMPTY_TABLE);
    }

    @Test
    void bothReleasesSeeTheDropConditionsThatTheOtherAdds() {
        migrateTo("latest");

        db.execute("UPDATE shardline.segment SET watches = watches || '{0,9}' WHERE id = 21");
        retire(3, new DropConditions(List.of(13L), false));
        retire(4, DropConditions.EMPTY_TABLE);
        retire(21, new DropConditions(List.of(10L), false));

        assertThat(conditionsOf(21)).isEqualTo(new DropConditions(List.of(7L, 8L, 9L, 10L), true));
        assertThat(db.rows("SELECT watches FROM shardline.segment WHERE id IN (3, 4, 21) ORDER BY id"))
                .containsExactly("{13}", "{0}", "{7,8,9,10,0}");
    }

    @Test
    void aSuccessorThatAnEarlierReleaseStagedHasNoProofAndIsDropped() {
        migrateTo("latest");

        assertThat(partitions()).hasSize(5).noneMatch(Partition::isStaged);
        database.run(sql -> Rewrites.withdrawAbandoned(sql, 1));

        assertThat(
                        db.rows(
                                "SELECT segment_id FROM shardline.partition WHERE successor_id IS NULL AND successor_late IS NULL ORDER BY 1"))
                .containsExactly("1", "2", "3", "4", "5");
    }

    @Test
    void anOpenTransactionDelaysTheMigrationButNoReader() {
        CompletableFuture<Void> migration;
        try (Sql user = database.connect()) {
            user.execute("BEGIN; SELECT FROM shardline.segment");
            migration = CompletableFuture.runAsync(() -> migrateTo("latest"));
            assertThat(RetryPolicy.within(Duration.ofMinutes(1))
                            .every(Duration.ofMillis(20))
                            .await(this::migrationWaits))
                    .isTrue();

            db.execute("SET lock_timeout = '10s'; SELECT FROM shardline.segment");

            assertThat(migration).isNotDone();
        }
        migration.join();
        assertThat(conditionsOf(22)).isEqualTo(DropConditions.EMPTY_TABLE);
    }

    private boolean migrationWaits() {
        return db.number(
                        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('relation', 'PgSleep')")
                > 0;
    }

    private void retire(long segment, DropConditions conditions) {
        database.run(sql ->
                Segments.retire(sql, List.of(Segments.byId(sql, segment).orElseThrow()), Duration.ZERO, conditions));
    }

    private List<Partition> partitions() {
        return database.get(sql -> Partitions.inBlock(sql, 1));
    }

    private DropConditions conditionsOf(long segment) {
        return database.get(sql -> Segments.byId(sql, segment)).orElseThrow().dropConditions();
    }

    private void migrateTo(String version) {
        Flyway.configure()
                .dataSource(database.dataSource())
                .schemas("shardline")
                .table("schema_history")
                .locations("classpath:io/shardline/catalog/migrations")
                .placeholderReplacement(false)
                .target(version)
                .load()
                .migrate();
    }
}
