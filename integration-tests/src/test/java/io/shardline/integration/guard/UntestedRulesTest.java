package io.shardline.integration.guard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.testkit.Answer;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A NOT NULL or CHECK that is put straight on the root. Row 3 breaks both, on a shard, and no node runs to test them. */
class UntestedRulesTest {
    private static final String INSERT = "INSERT INTO events VALUES ('2026-01-01 00:30Z', 500, ";

    private final Rig rig = Rig.withShards(1);
    private Twin twin;
    private Connection session;

    @BeforeEach
    void fill() throws SQLException {
        twin = rig.events();
        rig.start().fill(twin, 2, 10);
        twin.assertSame("UPDATE {t} SET tenant = 99, note = NULL WHERE id = 3");
        rig.stop();
        session = rig.db.connect();
        // The session has verdicts from before the change.
        twin.assertSameAnswer(session, "UPDATE {t} SET tenant = tenant WHERE id = 0");
    }

    @AfterEach
    void close() throws SQLException {
        session.close();
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT 1", "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"})
    void thePlannerDoesNotAnswerByAnUntestedCheck(String before) throws SQLException {
        Answer.rows(session, before);
        rig.db.execute("ALTER TABLE events ADD CHECK (tenant < 50)");

        assertThat(twin.assertSameAnswer(session, "SELECT id FROM {t} WHERE tenant = 99")
                        .rows())
                .containsExactly("3");
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT 1", "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"})
    void norByAnUntestedNotNull(String before) throws SQLException {
        rig.db.execute("CREATE VIEW blank AS SELECT id FROM events WHERE note IS NULL");
        Answer.rows(session, before);
        rig.db.execute("ALTER TABLE events ALTER note SET NOT NULL");

        assertThat(twin.assertSameAnswer(session, "SELECT id, note FROM {t}").rows())
                .contains("3|\\N");
        boolean foldsNullTests = rig.db.number("SHOW server_version_num") >= 170000;
        for (String query : new String[] {"SELECT id FROM events WHERE note IS NULL", "TABLE blank"}) {
            Answer answer = Answer.of(session, query);
            if (foldsNullTests) {
                assertThat(answer.message()).contains("has not been tested", "shardline alter");
                Answer.rows(session, "ROLLBACK");
            } else {
                assertThat(answer.rows()).containsExactly("3");
            }
        }

        rig.start();
        await().atMost(Duration.ofSeconds(30))
                .ignoreExceptions()
                .until(() -> rig.db.rows("TABLE blank").size() == 1);
    }

    @Test
    void noRowThatBreaksANewRuleIsStoredBeforeTheShardsHaveIt() {
        rig.db.execute("ALTER TABLE events ADD CHECK (tenant < 100)");

        assertThat(Answer.of(session, INSERT + "100)").message()).contains("has not reached its shards");

        rig.start();
        rig.db.execute("ALTER TABLE events ADD CHECK (tenant <> 77) NOT VALID");
        assertThat(Answer.of(session, INSERT + "77)").sqlState()).isEqualTo("23514");
        assertThat(Answer.of(session, INSERT + "76)").rows()).containsExactly("1");
    }

    @Test
    void aNewColumnWithADefaultNeedsNoTest() {
        rig.start().run(Job.ARCHIVE, JobOption.TO, Rig.hour(1));
        twin.assertSame("ALTER TABLE {t} ADD plan text NOT NULL DEFAULT 'free'");

        assertThat(Answer.of(session, "EXPLAIN SELECT min(plan) FROM events").message())
                .isNull();
    }
}
