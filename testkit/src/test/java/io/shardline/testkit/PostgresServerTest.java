package io.shardline.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class PostgresServerTest {
    @Test
    void ownerIsNoSuperuserYetReadsAnotherDatabaseThroughTheWrapper() {
        try (TestDatabase near = PostgresServer.shared().createDatabase();
                TestDatabase far = PostgresServer.shared().createDatabase()) {
            far.execute("CREATE TABLE t AS SELECT 7 AS n");
            near.execute("""
                    CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s');
                    CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user '%s', password '%s');
                    CREATE FOREIGN TABLE t (n int) SERVER far
                    """.formatted(far.host(), far.port(), far.name(), far.user(), far.password()));
            assertThat(near.value("SELECT n, current_setting('is_superuser') FROM t"))
                    .isEqualTo("7|off");
        }
    }

    @Test
    void makesDatabasesInOtherLocalesAndEncodings() {
        try (TestDatabase icu = PostgresServer.shared().createIcuDatabase("en-US");
                TestDatabase latin = PostgresServer.shared().createEncodedDatabase("LATIN1")) {
            assertThat(icu.value("SELECT 'a' < 'B'")).isEqualTo("t");
            assertThat(latin.value("SELECT 'a' < 'B', octet_length('é')")).isEqualTo("f|1");
        }
    }

    @Test
    void survivesACrashFailsOverAndLeavesNothing() {
        Path data;
        int port;
        try (EmbeddedServer primary = EmbeddedServer.launch();
                EmbeddedServer standby = primary.startStandby()) {
            data = primary.dataFolder();
            port = primary.port();
            TestDatabase database = primary.createDatabase();
            database.execute("CREATE TABLE t AS SELECT 1 AS n");
            standby.catchUpWith(primary);
            primary.stopImmediately();
            assertThatThrownBy(() -> database.execute("SELECT")).hasMessageContaining("refused");

            standby.promote();
            database.on(standby).execute("INSERT INTO t VALUES (2)");
            primary.start();
            assertThat(database.on(standby).rows("TABLE t")).containsExactly("1", "2");
            assertThat(database.rows("TABLE t")).containsExactly("1");
        }
        assertThat(data.getParent()).doesNotExist();
        assertThat(Ports.isFree(port)).isTrue();
    }
}
