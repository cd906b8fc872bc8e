package io.shardline.integration.guard;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.testkit.Answer;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** The limit on snapshots that the manual lists is postgres_fdw's own, whatever the other server is set to. */
class FdwLimitsTest {
    @Test
    void aTransactionHasOneSnapshotOfEachServerTakenWhenItFirstGetsThere() throws SQLException {
        try (TestDatabase near = PostgresServer.shared().createDatabase();
                TestDatabase far = PostgresServer.shared().createDatabase();
                Connection reader = near.connect()) {
            far.execute("CREATE TABLE t (n integer)");
            near.execute("""
                    CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw
                        OPTIONS (host '%s', port '%d', dbname '%s', options '-c default_transaction_isolation=read\\ committed');
                    CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user '%s', password '%s');
                    CREATE FOREIGN TABLE t (n integer) SERVER far
                    """.formatted(far.host(), far.port(), far.name(), far.user(), far.password()));

            Answer.rows(reader, "BEGIN ISOLATION LEVEL READ COMMITTED; TABLE t");
            far.execute("INSERT INTO t VALUES (1)");
            assertThat(Answer.rows(reader, "TABLE t"))
                    .as("a plain table shows the row")
                    .isEmpty();

            Answer.rows(reader, "COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
            far.execute("INSERT INTO t VALUES (2)");
            assertThat(Answer.rows(reader, "TABLE t"))
                    .as("a plain table hides the second")
                    .hasSize(2);
        }
    }
}
