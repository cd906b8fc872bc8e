package io.shardline.catalog.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DatabaseTest {
    private static final Duration PATIENCE = Duration.ofMillis(100);

    private final TestDatabase server = PostgresServer.shared().createDatabase();
    private final StallingRelay relay = new StallingRelay(server.port());
    private final Database database = new Database(
            "shard s1",
            Endpoint.of(
                    "jdbc:postgresql://127.0.0.1:" + relay.port() + "/" + server.name() + "?loginTimeout=1",
                    server.user(),
                    server.password()),
            2,
            PATIENCE);

    DatabaseTest() throws IOException {}

    @AfterEach
    void close() throws IOException {
        relay.close();
        database.close();
        server.close();
    }

    @Test
    void aStatementOnAFrozenServerFails() {
        try (Sql sql = database.borrow()) {
            relay.freeze();
            assertUnavailable(() -> sql.execute("SELECT 1"), "shard s1 has stopped answering");
        }
    }

    @Test
    void aStatementThatCannotEvenBeSentFails() {
        try (Sql sql = database.connect()) {
            relay.freeze();
            assertUnavailable(() -> sql.execute("SELECT ?", "x".repeat(30 << 20)), "shard s1 has stopped answering");
        }
    }

    @Test
    void aConnectionThatCarriesNothingFailsThoughTheServerIsUp() {
        try (Sql sql = database.connect()) {
            relay.stallOpenConnections();
            assertUnavailable(() -> sql.execute("SELECT 1"), "carries nothing");
        }
    }

    @Test
    void longWorkGoesOnEvenWhileTheServerRefusesNewSessions() {
        try (Sql sql = database.connect()) {
            assertThat(sql.number("SELECT 1 FROM pg_sleep(1)")).isOne();
            server.execute("ALTER DATABASE " + server.name() + " CONNECTION LIMIT 0");
            assertThat(sql.number("SELECT 2 FROM pg_sleep(1)")).isEqualTo(2);
        }
    }

    @Test
    void theTimeoutsOfADatabaseDoNotApplyToUs() {
        server.execute("""
                DO $$ DECLARE setting text; BEGIN
                    FOR setting IN SELECT name FROM pg_settings WHERE name ~ '^(statement|lock|transaction|idle_.*session)_timeout$' LOOP
                        EXECUTE format('ALTER DATABASE %I SET %I = 700', current_database(), setting);
                    END LOOP;
                END $$
                """);
        try (Sql idle = database.connect();
                Sql working = database.connect()) {
            assertThat(working.<Long>transaction(sql -> sql.number("SELECT 1 FROM pg_sleep(1)")))
                    .isOne();
            assertThat(idle.number("SELECT 1")).isOne();
        }
    }

    @Test
    void aSessionThatTheServerEndsDuringCopySaysSo() {
        try (Sql session = database.borrow()) {
            CopyManager copies = session.jdbc(
                    connection -> connection.unwrap(PGConnection.class).getCopyAPI());
            assertUnavailable(
                    () -> session.transaction(sql -> sql.copying(connection -> copies.copyOut(
                            "COPY (SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)) TO STDOUT",
                            OutputStream.nullOutputStream()))),
                    "The server ended the session");
        }
    }

    private static void assertUnavailable(ThrowingCallable work, String cause) {
        assertThatThrownBy(work)
                .hasMessageContaining(cause)
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        failure -> assertThat(failure.kind()).isEqualTo(Kind.UNAVAILABLE));
    }
}
