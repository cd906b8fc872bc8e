package io.shardline.integration.gateway;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.archiver.store.S3Settings;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.testkit.Answer;
import io.shardline.testkit.FaultyProxy;
import io.shardline.testkit.S3Server;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** A table {@code t} whose first hours are archived, its twin, and one session that checks answers and routes. */
final class Archived implements AutoCloseable {
    final Rig rig;
    final Twin twin;
    final Connection session;

    /** The columns come after {@code ts}. Each of the inserts is the rest of an INSERT INTO. */
    Archived(Rig rig, String columns, int hours, String... inserts) throws SQLException {
        this(rig, columns, List.of(), hours, inserts);
    }

    /** With Bloom filters for some columns. */
    Archived(Rig rig, String columns, List<String> bloom, int hours, String... inserts) throws SQLException {
        this.rig = rig;
        rig.db.execute("CREATE TABLE t (ts timestamptz NOT NULL, " + columns + ") PARTITION BY RANGE (ts)");
        rig.manage("public.t").bloom = bloom;
        twin = Twin.create(rig.db, "t", "twin");
        rig.start().backfill(Rig.DAY, Rig.hour(hours));
        for (String insert : inserts) {
            twin.assertSame("INSERT INTO {t} " + insert);
        }
        rig.run(Job.PRECREATE);
        rig.run(Job.ARCHIVE);
        assertThat(rig.statesBefore(Rig.hour(hours))).containsOnly("archived");
        session = rig.db.connect();
        rows("SET timezone = 'UTC'");
    }

    /** A rig whose store is reached through the proxy. */
    static Rig onS3(S3Server server, FaultyProxy proxy) {
        Rig rig = Rig.withShards(0);
        rig.s3 = new S3Settings(
                S3Server.BUCKET,
                "line",
                proxy.endpoint(),
                S3Server.REGION,
                () -> S3Server.ACCESS_KEY,
                server::secretKey,
                rig.home.resolve("cache"),
                64 << 20);
        return rig;
    }

    List<String> rows(String sql) throws SQLException {
        return Answer.rows(session, sql);
    }

    Answer answer(String sql) {
        return Answer.of(session, sql);
    }

    /** The foreign table of the first run. Named directly, it is sent aggregates, joins and limits. */
    String run() {
        return answer(
                        "SELECT ftrelid::regclass FROM pg_foreign_table WHERE ftoptions::text LIKE '%schema_name=archive%' ORDER BY ftoptions::text LIMIT 1")
                .rows()
                .get(0);
    }

    /** Succeeds with the twin's rows. */
    List<String> same(String sql) {
        Answer answer = twin.assertSameAnswer(session, sql);
        assertThat(answer.message()).as(sql).isNull();
        return answer.rows();
    }

    /** Has the twin's rows or error, through the root and with the run named directly. Returns the paths of the latter. */
    List<String> sameEitherWay(String sql) {
        twin.assertSameAnswer(session, sql);
        return pathsOf(() -> new Twin(rig.db, run(), "twin").assertSameAnswer(session, sql));
    }

    /** shardline.query has the twin's rows or error. Returns the paths that it took. */
    List<String> sameInParallel(String sql) throws SQLException {
        String call = call(sql);
        Answer expected = answer(sql.replace("{t}", "twin"));
        return pathsOf(() -> {
            Answer actual = answer(call);
            assertThat(actual.sqlState()).as("%s: %s", sql, actual.message()).isEqualTo(expected.sqlState());
            if (sql.toUpperCase(Locale.ROOT).contains("ORDER BY")) {
                assertThat(actual.rows()).as(sql).isEqualTo(expected.rows());
            } else {
                assertThat(actual.rows().stream().sorted())
                        .as(sql)
                        .isEqualTo(expected.rows().stream().sorted().toList());
            }
        });
    }

    /** The call of shardline.query for a statement, with the columns that it has over the twin. */
    String call(String sql) throws SQLException {
        try (Statement statement = session.createStatement();
                ResultSet empty =
                        statement.executeQuery("SELECT * FROM (" + sql.replace("{t}", "twin") + "\n) q LIMIT 0")) {
            ResultSetMetaData columns = empty.getMetaData();
            List<String> types = new ArrayList<>();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                types.add(columns.getColumnTypeName(i));
            }
            return IntStream.range(0, types.size())
                    .mapToObj(i -> "v" + i + " " + types.get(i))
                    .collect(joining(
                            ", ", "SELECT * FROM shardline.query($q$" + sql.replace("{t}", "t") + "$q$) AS (", ")"));
        }
    }

    String explain(String sql) throws SQLException {
        return String.join("\n", rows("SELECT shardline.explain($q$" + sql.replace("{t}", "t") + "$q$)"));
    }

    List<String> pathsOf(Runnable work) {
        var before = rig.node().gateway().routes();
        work.run();
        return rig.node().gateway().routes().entrySet().stream()
                .filter(count -> !count.getValue().equals(before.get(count.getKey())))
                .map(count -> count.getKey().path())
                .distinct()
                .sorted()
                .toList();
    }

    /** A session on the gateway itself, with the coordinator's login. */
    Connection gateway(String parameters) throws SQLException {
        return Gateways.connect(rig.node().gateway().port(), Gateways.password(rig.db), parameters);
    }

    /** The name under which the gateway knows the first run. */
    String remoteRun() {
        return "archive."
                + rig.db.value(
                        "SELECT quote_ident(option_value) FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE option_name = 'table_name' AND ftrelid = '"
                                + run() + "'::regclass");
    }

    @Override
    public void close() throws SQLException {
        try (rig) {
            session.close();
        }
    }
}
