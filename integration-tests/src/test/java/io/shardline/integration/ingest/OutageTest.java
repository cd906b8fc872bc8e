package io.shardline.integration.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.ingest.IngestOptions;
import io.shardline.ingest.IngestWiring;
import io.shardline.ingest.Ingester;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.support.ShardlineException;
import io.shardline.testkit.TestDatabase;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A request that meets a failover answers 503, which tells its sender to try again. The first hour here is local. */
class OutageTest {
    private final Rig rig = Rig.withShards(1);

    @BeforeEach
    void start() {
        rig.events();
        rig.start().backfill(Rig.DAY, Rig.hour(2));
        rig.run(Job.MOVE, JobOption.SHARD, "local", JobOption.FROM, Rig.DAY, JobOption.TO, Rig.hour(1));
    }

    @AfterEach
    void stop() {
        rig.close();
    }

    @Test
    void aServerThatMayNotWriteIsUnavailable() {
        // Receipts are written after all checks, so this refusal comes as late as that of a failover in mid-request.
        rig.db.execute("""
                CREATE TABLE state (code text);
                CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
                    AS $$ BEGIN RAISE 'refused' USING ERRCODE = (SELECT code FROM public.state); END $$;
                CREATE TRIGGER refuse BEFORE INSERT ON shardline.ingest_receipt FOR EACH ROW EXECUTE FUNCTION refuse()""");

        assertStatus("55000", 503);
        assertStatus("25006", 503);
        assertStatus("XX000", 500);
    }

    @Test
    void aConnectionThatIsLostBetweenTwoBatchesIsUnavailable() {
        // PostgreSQL is asked what times of this form mean, once for each batch of rows.
        String csv = "ts,id\n" + "Jan 1 2026 01:00,1\n".repeat(20_000);
        Ingester ingester = IngestWiring.ingester(rig.lifecycle(), IngestCase.MAX_LINE);

        assertThatThrownBy(() -> ingester.run(
                        "events",
                        new ByteArrayInputStream(csv.getBytes(UTF_8)),
                        IngestOptions.DEFAULTS,
                        null,
                        rows -> endSessions(rig.db)))
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        e -> assertThat(e.kind().httpStatus).as(e.getMessage()).isEqualTo(503));
        assertThat(rig.db.number("SELECT count(*) FROM events")).isZero();
    }

    private void assertStatus(String sqlState, int status) {
        rig.db.execute("DELETE FROM state; INSERT INTO state VALUES ('" + sqlState + "')");

        assertThatThrownBy(() -> IngestCase.send(rig, "events", IngestCase.events(0, 10, 2), sqlState))
                .hasMessageContaining("refused")
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        e -> assertThat(e.kind().httpStatus).as(sqlState).isEqualTo(status));
        assertThat(rig.db.number("SELECT count(*) FROM events")).isZero();
    }

    /** Signals all sessions first, because waiting for each in turn is slow. */
    private static void endSessions(TestDatabase database) {
        TestDatabase admin = database.asSuperuser();
        String ended = admin.value("""
                SELECT coalesce(array_agg(pid) FILTER (WHERE pg_terminate_backend(pid)), '{}') FROM pg_stat_activity
                WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()""");
        await().pollDelay(Duration.ZERO)
                .until(() ->
                        admin.number("SELECT count(*) FROM pg_stat_activity WHERE pid = ANY ('" + ended + "')") == 0);
    }
}
