package io.shardline.archiver;

import static io.shardline.archiver.FileColumn.Form.NATURAL;
import static io.shardline.archiver.FileColumn.Form.TEXT;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.archiver.Fixture.Exported;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every type comes back from a file as it went in. */
class TypesTest {
    private static TestDatabase database;
    private static Fixture fixture;

    /** {@code seenAs} is the type that DuckDB gives the column. */
    record Case(String type, String seenAs, List<String> values) {
        Case(String type, String seenAs, String... values) {
            this(type, seenAs, List.of(values));
        }

        Case(String type, List<String> values) {
            this(type, "VARCHAR", values);
        }
    }

    @BeforeAll
    static void createDatabase(@TempDir Path folder) {
        database = PostgresServer.shared().createDatabase();
        fixture = new Fixture(database, folder);
        database.execute("""
                CREATE TYPE mood AS ENUM ('sad', 'ok', 'a "b"');
                CREATE TYPE price AS (amount numeric(20,8), note text);
                CREATE DOMAIN positive AS integer CHECK (VALUE > 0)""");
    }

    @AfterAll
    static void dropDatabase() {
        database.close();
    }

    static Stream<Case> natural() {
        return Stream.of(
                new Case("boolean", "BOOLEAN", "t", "f"),
                new Case("smallint", "SMALLINT", "-32768", "0", "32767"),
                new Case("integer", "INTEGER", "-2147483648", "2147483647", "-1"),
                new Case("bigint", "BIGINT", "-9223372036854775808", "9223372036854775807", "0"),
                new Case("real", "FLOAT", "NaN", "Infinity", "-Infinity", "-0", "0.1", "1e-45", "3.4028235e38"),
                new Case(
                        "float8",
                        "DOUBLE",
                        "NaN",
                        "-Infinity",
                        "-0",
                        "0",
                        "5e-324",
                        "1.7976931348623157e308",
                        "1e23",
                        "-12.5",
                        "100"),
                new Case("numeric(9,2)", "DECIMAL(9,2)", "9999999.99", "-9999999.99", "0", "0.01", "-0.5", "10000"),
                new Case("numeric(5,5)", "DECIMAL(5,5)", "0.99999", "-0.00001", "0"),
                new Case("numeric(18)", "DECIMAL(18,0)", "999999999999999999", "-1e17", "0"),
                new Case("numeric(18,18)", "DECIMAL(18,18)", "0.999999999999999999", "-1e-18"),
                new Case("numeric(19,3)", "DECIMAL(19,3)", "9999999999999999.999", "-0.001", "0", "1e15"),
                new Case(
                        "numeric(38,10)",
                        "DECIMAL(38,10)",
                        "9".repeat(28) + ".9999999999",
                        "-" + "9".repeat(28),
                        "-1e-10"),
                new Case("date", "DATE", "0001-01-01", "9999-12-31", "1582-10-10", "1969-12-31"),
                new Case("time", "BIGINT", "24:00", "00:00", "23:59:59.999999", "01:02:03.1"),
                new Case("timestamp", "TIMESTAMP", "0001-01-01", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.5"),
                new Case(
                        "timestamptz(3)",
                        "TIMESTAMP WITH TIME ZONE",
                        "1883-01-01 12:00-04:56:02",
                        "2026-10-25 02:30:00.001+02"),
                new Case(
                        "text",
                        "VARCHAR",
                        "",
                        "NULL",
                        "\\N",
                        "\\.",
                        "a\tb\nc\rd\\",
                        "é😀",
                        " {\"x\", y} ",
                        "\b\f\u000b"),
                new Case("varchar(5)", "VARCHAR", "abc  ", ""),
                new Case("char(4)", "VARCHAR", "a", "", "éééé"),
                new Case("name", "VARCHAR", "pg_class"),
                new Case(
                        "json", "VARCHAR", "\"\\ud800\"", "{\"a\":  1,\n\"a\": 1.0}", "null", "\"\\u0000\\\\\"", "1E5"),
                new Case("jsonb", "VARCHAR", "{\"a\": [1.0, 1, \"\\n😀\"]}", "null", "1e400", "\"\""),
                new Case("bytea", "BLOB", "\\x", "\\x00ff5c0a"),
                new Case(
                        "uuid",
                        "BLOB",
                        "00000000-0000-0000-0000-000000000000",
                        "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"));
    }

    /** Each has one value that its Parquet type holds, and then some that it does not. */
    static Stream<Case> unfit() {
        String plain = "DECIMAL(38,9)";
        return Stream.of(
                new Case("numeric(10,2)", "DECIMAL(10,2)", "1.5", "NaN"),
                new Case("numeric(30,2)", "DECIMAL(30,2)", "-1", "NaN"),
                new Case("numeric", plain, "1.50", "NaN", "Infinity", "-Infinity", "7".repeat(60), "-1e29", "1e1000"),
                new Case("numeric(39,1)", plain, "1", "1e37"),
                new Case("numeric(3,-28)", plain, "0", "1.23e30"),
                new Case(
                        "date",
                        "DATE",
                        "2026-01-01",
                        "infinity",
                        "-infinity",
                        "0001-12-31 BC",
                        "4713-02-28 BC",
                        "10000-01-01",
                        "5874897-12-31"),
                new Case(
                        "timestamp",
                        "TIMESTAMP",
                        "2026-01-01",
                        "294276-12-31 23:59:59.999999",
                        "-infinity",
                        "0044-03-15 11:30:00.25 BC"),
                new Case("timestamptz", "TIMESTAMP WITH TIME ZONE", "2026-01-01", "infinity", "0001-01-01 00:00+01"),
                new Case("integer[]", "INTEGER[]", "{1}", "{{1,2},{3,NULL}}", "[-2:-2][1:1][3:4]={{{1,2}}}"),
                new Case("text[]", "VARCHAR[]", "{a}", "[0:1]={\"a\\\"\\\\\",\"NULL\"}"),
                new Case("bytea[]", "BLOB[]", "{}", "{{\"\\\\x00\"}}"),
                new Case("numeric(4,1)[]", "DECIMAL(4,1)[]", "{1}", "{2,NaN}"),
                new Case("date[]", "DATE[]", "{2026-01-02}", "{2026-01-01,infinity,\"0005-01-01 BC\"}"));
    }

    static Stream<Case> text() {
        return Stream.of(
                        List.of("numeric[]", "{1.0,1.00}"),
                        List.of("interval", "1 year -2 days 03:00:00.000001", "24 hours", "1 day"),
                        List.of("timetz", "12:00+05:45"),
                        List.of("inet", "10.0.0.1", "10.0.0.1/8", "::1"),
                        List.of("tstzrange", "empty", "[2026-01-01,)"),
                        List.of("int4multirange", "{[1,3),[7,9)}"),
                        List.of("money", "12.34"),
                        List.of("bit(3)", "010"),
                        List.of("\"char\"", "a", ""),
                        List.of("oid", "4294967295"),
                        List.of("point", "(0.1,1e-300)"),
                        List.of("box[]", "{(1,1),(0,0);(2,2),(1,1)}"),
                        List.of("tsvector", "'a b':1 c"),
                        List.of("mood", "ok", "a \"b\""),
                        List.of("mood[]", "{ok,NULL}"),
                        List.of("price", "(1.5,\"x,y\")", "(,)"),
                        List.of("positive", "3"))
                .map(row -> new Case(row.get(0), row.subList(1, row.size())));
    }

    @ParameterizedTest
    @MethodSource("natural")
    void naturalTypesKeepTheirEdgeValuesAloneAndInArrays(Case sample) throws Exception {
        fill(sample);
        database.execute("""
                ALTER TABLE t ADD list %s[];
                INSERT INTO t (list) SELECT array_agg(v) FROM t;
                INSERT INTO t (list) VALUES ('{}'), ('{NULL}');
                UPDATE t SET list = ARRAY[v] WHERE v IS NOT NULL""".formatted(sample.type()));

        Exported file = fixture.roundTrip("t");

        assertThat(file.info().columns()).extracting(FileColumn::form).containsOnly(NATURAL);
        assertThat(file.duckDb("SELECT DISTINCT typeof(v), typeof(list) FROM {f}"))
                .containsExactly(sample.seenAs() + "|" + sample.seenAs() + "[]");
        assertThat(file.duckDb("SELECT count(v::VARCHAR), count(list::VARCHAR), sum(len(list)) FROM {f}"))
                .isEqualTo(database.rows("SELECT count(v), count(list), sum(cardinality(list)) FROM t"));
    }

    @ParameterizedTest
    @MethodSource("unfit")
    void whatTheNaturalTypeCannotHoldIsKeptBesideIt(Case sample) throws Exception {
        fill(sample);
        database.execute("INSERT INTO t SELECT * FROM t");
        Exported file = fixture.roundTrip("t");
        assertThat(file.duckDb("SELECT typeof(any_value(v)), count(v), count(_shardline.exact_1) FROM {f}"))
                .containsExactly(sample.seenAs() + "|2|" + 2 * (sample.values().size() - 1));
        assertThat(file.column("v").hasExactValues()).isTrue();
    }

    @Test
    void aPlainNumericKeepsEachValuesScale() throws Exception {
        fill(new Case(
                "numeric", List.of("1.0", "1.00", "-12", "0", "0.000000001", "9".repeat(29) + ".999999999", "1e10")));
        Exported file = fixture.roundTrip("t");
        assertThat(file.column("v").hasExactValues()).isFalse();
        assertThat(file.duckDb("SELECT v::VARCHAR, _shardline.scale_1 FROM {f} ORDER BY v, 2"))
                .isEqualTo(database.rows("SELECT v::numeric(38,9)::text, scale(v) FROM t ORDER BY t.v, 2"));
    }

    @Test
    void aPlainNumericWithExcessDigitsIsRoundedForOtherEngines() throws Exception {
        fill(new Case("numeric", List.of()));
        database.execute("""
                SELECT setseed(0.17);
                INSERT INTO t SELECT round(((random() - 0.5) * 10 ^ (n % 37 - 20))::numeric, n % 23) FROM generate_series(1, 2000) n""");
        assertThat(fixture.roundTrip("t").duckDb("SELECT v::VARCHAR FROM {f} ORDER BY v"))
                .isEqualTo(database.rows("SELECT v::numeric(38,9)::text FROM t ORDER BY t.v"));
        fill(new Case("numeric", List.of("9".repeat(29) + ".9999999999")));
        assertThat(fixture.roundTrip("t").duckDb("SELECT count(v) FROM {f}")).containsExactly("0");
    }

    @ParameterizedTest
    @MethodSource("text")
    void whatNoNaturalTypeHoldsIsKeptAsText(Case sample) throws Exception {
        fill(sample);
        database.execute("ALTER TABLE t ADD other integer DEFAULT 1");

        Exported file = fixture.roundTrip("t");

        assertThat(file.info().columns()).extracting(FileColumn::form).containsExactly(TEXT, NATURAL);
        assertThat(file.column("v").nulls()).isOne();
        assertThat(file.duckDb("SELECT DISTINCT typeof(v) FROM {f}")).containsExactly(sample.seenAs());
    }

    @Test
    void aLatin1DatabaseGivesUtf8Files() throws Exception {
        try (TestDatabase latin1 = PostgresServer.shared().createEncodedDatabase("LATIN1")) {
            latin1.execute("""
                    CREATE TABLE t AS SELECT 'déjà ÿ' AS "é", '{"k": "ñ"}'::jsonb AS j, ARRAY['ü'] AS a, 'ß'::tsvector AS v""");

            Exported file = new Fixture(latin1, fixture.folder()).roundTrip("t");

            assertThat(file.duckDb("SELECT \"é\", j ->> 'k', a[1], v FROM {f}")).containsExactly("déjà ÿ|ñ|ü|'ß'");
        }
    }

    private static void fill(Case sample) throws SQLException {
        database.execute(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (v %s); INSERT INTO t VALUES (NULL)".formatted(sample.type()));
        try (Connection connection = fixture.connect();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?)")) {
            for (String value : sample.values()) {
                insert.setObject(1, value, Types.OTHER);
                insert.execute();
            }
        }
    }
}
