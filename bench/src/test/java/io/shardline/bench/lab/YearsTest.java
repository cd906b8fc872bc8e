package io.shardline.bench.lab;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class YearsTest {
    private static final int DAYS = 3 * 365;

    @Test
    void threeYearsOfHoursFitADefaultServerAndGiveAPassNothingToDo(@TempDir Path folder) throws IOException {
        try (TestDatabase database = PostgresServer.shared().createDatabase();
                Years years = new Years(database, folder, 2, DAYS)) {
            assertThat(database.value("SHOW max_locks_per_transaction")).isEqualTo("64");
            assertThat(database.number("SELECT count(*) FROM shardline.partitions WHERE state = 'archived'"))
                    .isGreaterThan(2 * DAYS * 24L);

            assertThat(years.pass()).isZero();
            assertThat(years.locksOfRecent()).as("a block and a run a day").isBetween(2L * DAYS, 2L * DAYS + 100);
            assertThat(database.rows("EXPLAIN SELECT * FROM t1"))
                    .filteredOn(step -> step.contains("Foreign Scan"))
                    .hasSize(DAYS + 1);
        }
    }
}
