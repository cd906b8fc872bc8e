package io.shardline.integration.guard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.catalog.sql.TableLocks;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.schema.GuardRepair;
import io.shardline.table.ManagedTable;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShardGuardsTest {
    private static final String SHIFT =
            "INSERT INTO events SELECT ts + interval '1 hour', id FROM events WHERE ts < '2026-01-01 02:00Z'";

    @Test
    void anUpdateThatBreaksAConstraintShowsNoColumnThatTheRoleMayNotRead() {
        try (Rig rig = Rig.withShards(1)) {
            rig.db.execute("""
                    CREATE TABLE t (at timestamptz NOT NULL, id integer, v integer NOT NULL CHECK (v >= 0), "se'cret" text,
                        twice integer GENERATED ALWAYS AS (v * 2) STORED CHECK (twice < 100),
                        CHECK ("se'cret" <> '"v#3"')) PARTITION BY RANGE (at)
                    """);
            rig.manage("t").keys = List.of(List.of("se'cret", "v"));
            rig.start().backfill(Rig.DAY, Rig.hour(2));
            rig.db.execute("INSERT INTO t VALUES ('2026-01-01Z', 1, 1, 'hunter2'), ('2026-01-01Z', 2, 2, 'hunter2')");
            rig.run(Job.ALTER, JobOption.STATEMENT, "ALTER TABLE t ADD CHECK (v <> 13)");
            TestDatabase clerk = rig.db.asNewRole();
            rig.db.execute("GRANT SELECT (at, id, v), UPDATE (at, v) ON t TO " + clerk.user());

            Map.of(
                            "v = -1",
                            "23514",
                            "v = 13",
                            "23514",
                            "v = 50",
                            "23514",
                            "v = NULL",
                            "23502",
                            "v = 2",
                            "23505",
                            "at = at + interval '1 hour'",
                            "23514")
                    .forEach((change, state) -> assertThatThrownBy(
                                    () -> clerk.execute("UPDATE t SET " + change + " WHERE id = 1"))
                            .hasMessageNotContaining("hunter2")
                            .satisfies(failure -> assertThat(((TestDatabase.SqlFailure) failure).sqlState())
                                    .isEqualTo(state)));

            assertThatThrownBy(() -> clerk.execute("UPDATE t SET at = at + interval '1 hour'"))
                    .hasMessageContaining("DELETE the row, and INSERT it");
            assertThat(clerk.rows("UPDATE t SET v = v + 2 RETURNING v")).containsExactly("3", "4");
            assertThat(rig.db.rows("SELECT twice FROM t ORDER BY id")).containsExactly("6", "8");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aPublicationOfAllTablesStopsNoUpdateOrDelete(int shards) {
        try (Rig rig = Rig.withShards(shards)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 2, 10);
            rig.db.execute("ALTER TABLE twin REPLICA IDENTITY FULL");

            rig.db.asSuperuser().execute("CREATE PUBLICATION everything FOR ALL TABLES");
            rig.shards
                    .values()
                    .forEach(shard -> shard.asSuperuser().execute("CREATE PUBLICATION everything FOR ALL TABLES"));

            twin.assertSame("UPDATE {t} SET tenant = 9 WHERE id < 15");
            twin.assertSame("DELETE FROM {t} WHERE id % 2 = 0");
            twin.assertSameRows();
        }
    }

    @Test
    void guardsThatAreMissingAreMadeAgain() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 3, 250);
            TestDatabase shard = rig.shards.get("s1");
            String schema = "shardline_" + rig.lifecycle().installation();
            rig.db.execute(
                    "DROP FUNCTION shardline_data.events_1_guard_write, shardline_data.events_1_guard_plan CASCADE");
            shard.execute("DROP FUNCTION %1$s.log_write, %1$s.hide_failing_row, %1$s.answer_from_log CASCADE"
                    .formatted(schema));
            rig.shardTables().forEach(table -> shard.execute("ALTER TABLE " + table + " REPLICA IDENTITY DEFAULT"));
            assertThat(rig.db.rows("BEGIN; " + SHIFT).get(0)).isNotEqualTo("500");

            new GuardRepair(
                            rig.lifecycle().coordinator(),
                            rig.lifecycle().shards(),
                            new TableLocks(rig.settings().lockTimeout()))
                    .run(rig.lifecycle().coordinator().get(sql -> ManagedTable.byId(sql, 1)));

            assertThatThrownBy(() -> rig.db.execute(SHIFT)).hasMessageContaining("temporary table");
            shard.asSuperuser().execute("CREATE PUBLICATION everything FOR ALL TABLES");
            twin.assertSame("DELETE FROM {t} WHERE id = 1");
        }
    }
}
