package io.shardline.integration.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.testkit.Answer;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

class TableSampleTest {
    @Test
    void aSampleOfAManagedTableIsRefusedWithTheWayRound() throws SQLException {
        try (Archived table = new Archived(
                Rig.withShards(0),
                "id integer",
                1,
                "SELECT '2026-01-01Z'::timestamptz, g FROM generate_series(1, 5000) g")) {
            for (String isolation : List.of("read committed", "repeatable read")) {
                table.rows("SET default_transaction_isolation = '" + isolation + "'");
                for (String from : List.of(
                        "t TABLESAMPLE BERNOULLI (0)",
                        "public.\"t\" AS x (a, b) tablesample system (0) REPEATABLE (1)",
                        "twin JOIN t * x /* few */ TABLESAMPLE SYSTEM (0) USING (id)",
                        "(SELECT FROM twin TABLESAMPLE SYSTEM (1) UNION ALL SELECT FROM t TABLESAMPLE SYSTEM (0)) s")) {
                    for (String sql : List.of(count(from), "SELECT count(*) FROM " + from)) {
                        Answer answer = table.answer(sql);
                        assertThat(answer.sqlState()).as(sql).isEqualTo("0A000");
                        assertThat(answer.message()).contains("TABLESAMPLE", "public.t", "random()");
                    }
                }
                assertThat(table.rows("SELECT count(*) FROM t, twin TABLESAMPLE SYSTEM (0)"))
                        .containsExactly("0");
                assertThat(table.rows(count("twin t TABLESAMPLE SYSTEM (0)"))).containsExactly("0");
                assertThat(table.rows(count("t WHERE 't TABLESAMPLE' <> ''"))).containsExactly("5000");
                assertThat(Integer.parseInt(
                                table.rows(count("t WHERE random() < 0.1")).get(0)))
                        .isBetween(300, 700);
            }
        }
    }

    private static String count(String from) {
        return "SELECT * FROM shardline.query($$SELECT count(*) FROM " + from + "$$) AS (n bigint)";
    }
}
