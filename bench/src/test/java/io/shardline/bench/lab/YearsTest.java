package io.shardline.bench.lab;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class YearsTest {
    private static final int DAYS = 3 * 365;

    @Test
    void threeYearsOfHoursTakeFewLocksOnceRegroupedAndGiveAPassNothingToDo(@TempDir Path folder) throws Exception {
        try (TestDatabase database = PostgresServer.shared().createDatabase();
                Years years = new Years(database, folder, 2, DAYS)) {
            QueryLocks locks = new QueryLocks(database, "t1");
            assertThat(database.value("SHOW max_locks_per_transaction")).isEqualTo("64");
            assertThat(database.number("SELECT count(*) FROM shardline.partitions WHERE state = 'archived'"))
                    .isGreaterThan(2 * DAYS * 24L);
            assertThat(locks.ofRecent()).as("a block and a run a day").isBetween(2L * DAYS, 2L * DAYS + 100);

            assertThat(years.pass()).as("a step for each month").isBetween(35L, 38L);

            assertThat(years.pass()).isZero();
            assertThat(locks.forHistory()).as("a block and a run a month").isBetween(2L * 36, 150L);
            assertThat(locks.errorsOf(20)).isEmpty();
        }
    }
}
