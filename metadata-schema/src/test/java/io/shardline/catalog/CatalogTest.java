package io.shardline.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CatalogTest {
    private static final String SIGNS = "pg_control_system(), pg_current_wal_lsn(), pg_walfile_name(pg_lsn)";

    private static Database open(TestDatabase database) {
        return new Database("test", Endpoint.of(database.url(), database.user(), database.password()), 4);
    }

    @Test
    void threeNodesMigrateAnEmptyDatabaseTogether() {
        try (TestDatabase empty = PostgresServer.shared().createDatabase();
                Database database = open(empty)) {
            ExecutorService nodes = Executors.newFixedThreadPool(3);
            Stream.generate(() -> CompletableFuture.runAsync(() -> Migrations.apply(database), nodes))
                    .limit(3)
                    .toList()
                    .forEach(CompletableFuture::join);
            nodes.shutdown();

            assertThat(database.get(Migrations::version)).isEqualTo(Migrations.VERSION);
            assertThat(empty.number("SELECT count(*) FROM shardline.installation"))
                    .isEqualTo(1);
        }
    }

    @Test
    void aMissingGrantIsNamedWithItsRemedy() {
        try (TestDatabase empty = PostgresServer.shared().createDatabase();
                Database database = open(empty)) {
            empty.asSuperuser().execute("DROP EXTENSION postgres_fdw");

            assertThatThrownBy(() -> Migrations.apply(database))
                    .hasMessageContaining("GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO app");
        }
    }

    @Test
    void aServerThatHidesItsIdentifierAndTimelineWillDo() {
        try (TestDatabase empty = PostgresServer.shared().createDatabase();
                Database database = open(empty)) {
            empty.asSuperuser().execute("REVOKE ALL ON FUNCTION " + SIGNS + " FROM PUBLIC");
            assertThat(database.get(CoordinatorStatus::hiddenSigns)).containsExactly(SIGNS.split(", ", -1));

            Migrations.apply(database);

            assertThat(database.get(CoordinatorStatus::doubt)).isEmpty();
            empty.asSuperuser().execute("GRANT EXECUTE ON FUNCTION " + SIGNS + " TO PUBLIC");
            assertThat(database.get(CoordinatorStatus::hiddenSigns)).isEmpty();
            assertThat(database.get(CoordinatorStatus::doubt)).isEmpty();
        }
    }

    @Test
    void aServerThatBeginsToHideThemIsStillTheOriginal() {
        try (TestDatabase empty = PostgresServer.shared().createDatabase();
                Database database = open(empty)) {
            Migrations.apply(database);

            empty.asSuperuser().execute("REVOKE ALL ON FUNCTION " + SIGNS + " FROM PUBLIC");

            assertThat(empty.value("SELECT shardline.identity()")).endsWith("timeline 00000001");
            empty.asNewRole().execute("SELECT shardline.require_original()");
        }
    }

    @Test
    void aLapsedLeaseFencesItsHolderOffForGood() {
        try (TestDatabase empty = PostgresServer.shared().createDatabase();
                Database database = open(empty)) {
            Migrations.apply(database);
            Leases one = new Leases(database, "one", Duration.ofHours(1));
            Leases other = new Leases(database, "other", Duration.ofHours(1));
            Leases.Lease first = one.take("work", "s1", 1).orElseThrow();
            assertThat(other.take("work")).isEmpty();
            assertThat(other.take("more work", "s1", 1)).isEmpty();

            empty.execute("UPDATE shardline.lease SET expires_at = now()");
            one.renew();
            Leases.Lease second = other.take("work", "s1", 1).orElseThrow();
            first.close();

            assertThatThrownBy(() -> database.atomically(first::fence)).hasMessageContaining("lapsed");
            database.atomically(second::fence);
        }
    }
}
