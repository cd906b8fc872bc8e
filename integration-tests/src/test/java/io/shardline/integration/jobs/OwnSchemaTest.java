package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The manual's role is named as the catalog's schema is, so "$user" on its search path means that schema. */
class OwnSchemaTest {
    private static final String HOME = "SELECT schemaname FROM pg_tables WHERE tablename = ";

    private final TestDatabase owner = PostgresServer.shared().createDatabase();
    private final TestDatabase db = new TestDatabase(owner.port(), owner.name(), "shardline", owner.password());
    private final Rig rig = new Rig(db);

    @BeforeEach
    void createRole() {
        owner.asSuperuser().execute("""
                CREATE ROLE shardline LOGIN PASSWORD '%s'; GRANT CREATE ON DATABASE %s TO shardline;
                GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO shardline; GRANT CREATE ON SCHEMA public TO shardline
                """.formatted(db.password(), db.name()));
    }

    @AfterEach
    void close() {
        rig.close();
        owner.asSuperuser().execute("DROP OWNED BY shardline CASCADE; DROP ROLE shardline");
        owner.close();
    }

    @Test
    void newTablesGoWhereTheyWouldWithoutUs() {
        rig.start();
        db.execute("CREATE TABLE node (mine integer); INSERT INTO node VALUES (1)");
        assertThat(db.rows("SELECT mine FROM public.node")).containsExactly("1");

        rig.lifecycle().uninstall();
        assertThat(db.value("SHOW search_path")).isEqualTo("\"$user\", public");
        assertThat(db.rows("SELECT FROM pg_db_role_setting WHERE setrole = 'shardline'::regrole"))
                .isEmpty();
        assertThat(db.rows("SELECT FROM pg_namespace WHERE nspname LIKE 'shardline%'"))
                .isEmpty();
    }

    @Test
    void whatAUserMadeInOurSchemaIsStillFoundAndOutlivesUs() {
        rig.start();
        db.execute("ALTER ROLE shardline IN DATABASE " + db.name() + " SET search_path = \"$user\", \"a, b\", public");
        db.execute("""
                CREATE TABLE orders (id serial); INSERT INTO orders DEFAULT VALUES;
                CREATE VIEW big_orders AS TABLE orders; CREATE FUNCTION twice(integer) RETURNS integer RETURN $1 * 2
                """);
        assertThat(db.value(HOME + "'orders'")).isEqualTo("shardline");

        rig.start();
        db.execute("CREATE TABLE invoices ()");
        assertThat(db.value(HOME + "'invoices'")).isEqualTo("public");
        assertThat(db.value("SELECT twice(id) FROM big_orders")).isEqualTo("2");

        rig.lifecycle().uninstall();
        assertThat(db.value("SELECT twice(id) FROM big_orders")).isEqualTo("2");
        assertThat(db.rows("SELECT tablename FROM pg_tables WHERE schemaname LIKE 'shardline%'"))
                .containsExactly("orders");
        assertThat(db.value("SHOW search_path")).isEqualTo("\"$user\", \"a, b\", public");

        rig.start();
        assertThat(db.number("SELECT count(*) FROM shardline.installation")).isOne();
    }

    @Test
    void noNameComesToMeanAnotherTable() {
        rig.start();
        db.execute("ALTER ROLE shardline IN DATABASE " + db.name() + " RESET search_path");
        db.execute("CREATE TABLE orders AS SELECT 1; CREATE TABLE public.orders AS SELECT 2");

        rig.start();

        assertThat(db.value("TABLE orders")).isEqualTo("1");
    }
}
