package io.shardline.archiver;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.archiver.Fixture.Exported;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Seeded rows, enough of them for encodings to be chosen by trial, as both our reader and DuckDB see them. */
class EncodingsTest {
    private static TestDatabase database;
    private static Fixture fixture;

    @BeforeAll
    static void createRows(@TempDir Path folder) {
        database = PostgresServer.shared().createDatabase();
        fixture = new Fixture(database, folder);
        database.execute("""
                CREATE FUNCTION r(n bigint, salt bigint) RETURNS bigint RETURN hashint8extended(n, salt);
                CREATE FUNCTION skew(n bigint, salt bigint) RETURNS float8 RETURN exp((r(n, salt) & 65535) / 4500.0::float8);
                CREATE TABLE t AS SELECT
                    n AS id,
                    r(n, 1) AS wild8,
                    (r(n, 2) >> 32)::int4 AS wild4,
                    n::int4 * 3 + CASE WHEN n % 5000 = 0 THEN -2147483000 ELSE 0 END AS jumpy4,
                    CASE WHEN n % 5000 = 0 THEN r(n, 3) ELSE n END AS jumpy8,
                    skew(n, 4)::int8 AS skew8,
                    skew(n, 5)::int4 AS skew4,
                    (skew(n, 6) / 100)::int2 AS skew2,
                    nullif(r(n, 7) % 3, 0) > 0 AS flag,
                    CASE WHEN n % 7 > 0 THEN skew(n, 8) + n END AS f8,
                    (skew(n, 9) + n)::float4 AS f4,
                    (skew(n, 10) / 100)::numeric(9,2) AS d4,
                    (skew(n, 11) / 1000)::numeric(18,3) AS d8,
                    (r(n, 12) / 1000.0)::numeric(30,5) AS d16,
                    date '1970-01-01' + skew(n, 13)::int4 AS day,
                    time '00:00' + skew(n, 14)::int4 * interval '1 microsecond' AS clock,
                    timestamp '1970-01-01' + skew(n, 15)::int4 * interval '1 microsecond' AS moment,
                    timestamptz '2026-01-01 00:00Z' + n * interval '1.001 second' AS ts,
                    CASE WHEN n % 11 > 0 THEN 'é' || r(n, 16) % 40 END AS word,
                    md5(n::text) AS hash,
                    md5(n::text)::uuid AS uuid,
                    md5((n % 9)::text)::uuid AS few_uuids,
                    decode(md5(n::text), 'hex') AS blob,
                    CASE WHEN n % 13 > 0 THEN (ARRAY[n, NULL, r(n, 17) % 5])[1:n % 4] END AS list,
                    NULL::text AS nothing
                FROM generate_series(1, 20000::bigint) AS n""");
    }

    @AfterAll
    static void dropDatabase() {
        database.close();
    }

    @Test
    void everyEncodingReadsBackHereAndInDuckDb() throws Exception {
        Exported file = fixture.roundTrip("t");

        assertThat(String.join(",", file.duckDb("SELECT encodings FROM parquet_metadata({f})")))
                .contains("RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY")
                .doesNotContain("BYTE_STREAM_SPLIT");
        String query = """
                SELECT id, wild8, wild4, jumpy4, jumpy8, skew8, skew4, skew2, flag::int4, floor(f8 * 1024)::int8,
                       floor(f4::float8 * 1024)::int8, d4::text, d8::text, d16::text, day - date '1970-01-01', extract(epoch FROM %s)::numeric(18,6)::text, moment::text, extract(epoch FROM ts)::numeric(18,3)::text, word, hash, uuid::uuid::text, few_uuids::uuid::text,
                       md5(blob), list[1], list[3], nothing
                FROM %s ORDER BY id""";
        assertThat(file.duckDb(query.formatted("to_microseconds(clock)", "{f}")))
                .isEqualTo(database.rows(query.formatted("clock", "t")));
    }

    @Test
    void statisticsAndBloomFiltersHideNoMatchingRow() throws Exception {
        List<Integer> all = IntStream.rangeClosed(1, 25).boxed().toList();
        Exported file = fixture.export(fixture.request("t", List.of(), all));

        assertThat(file.duckDb("SELECT bloom_filter_excludes FROM parquet_bloom_probe({f}, 'word', 'é1x')"))
                .containsExactly("true");
        for (String column : "id wild8 wild4 skew2 d4 d8 d16 day moment ts word hash".split(" ", -1)) {
            String probes = "(SELECT %1$s::text FROM t WHERE %1$s IS NOT NULL ORDER BY t.%1$s %2$s LIMIT 1)";
            for (String order : List.of("ASC", "DESC")) {
                String query = "SELECT count(*) FROM %s WHERE " + column + " = '"
                        + database.value(probes.formatted(column, order)) + "'";
                assertThat(file.duckDb(query.formatted("{f}")))
                        .as(query)
                        .isEqualTo(database.rows(query.formatted("t")));
            }
        }
    }

    @Test
    void statisticsAndBloomFiltersHideNoMatchingUuid() throws Exception {
        Exported file = fixture.export(fixture.request("t", List.of(), List.of(21)));
        for (String hex : database.rows("SELECT unnest(ARRAY[min(hash), max(hash)]) FROM t")) {
            assertThat(file.duckDb("SELECT hash FROM {f} WHERE uuid = unhex('" + hex + "')"))
                    .containsExactly(hex);
        }
    }

    @Test
    void sortingKeepsEachRowTogether() throws Exception {
        Exported file = fixture.roundTrip(fixture.request("t", List.of(19, 14), List.of()));

        assertThat(file.duckDb("SELECT id FROM {f}"))
                .isEqualTo(database.rows("SELECT id FROM t ORDER BY word COLLATE \"C\" NULLS FIRST, d16"));
    }

    @ParameterizedTest
    @CsvSource({"6, skew8", "2, wild8"})
    void sortingByOneNumberIsStable(int id, String column) throws Exception {
        Exported file = fixture.export(fixture.request("t", List.of(id), List.of()));
        assertThat(file.duckDb("SELECT id, word, list[3] FROM {f}"))
                .isEqualTo(database.rows("SELECT id, word, list[3] FROM t ORDER BY " + column + ", id"));
    }

    @Test
    void rowGroupsAndPagesMayDifferInKind() throws Exception {
        database.execute("""
                CREATE TABLE long AS SELECT
                    n,
                    CASE WHEN n < 131073 THEN n % 3 ELSE n END AS dictionary_first,
                    CASE WHEN n > 131072 THEN 'x' || n % 3 END AS null_first,
                    CASE WHEN n < 1000 THEN n::text END AS null_pages,
                    CASE WHEN n % 100000 = 0 THEN array_fill(n, ARRAY[140000]) END AS long_lists
                FROM generate_series(1, 210000) AS n""");

        Exported file = fixture.roundTrip("long");

        assertThat(file.duckDb("SELECT num_row_groups FROM parquet_file_metadata({f})"))
                .containsExactly("2");
        String query =
                "SELECT sum(n), sum(dictionary_first), max(null_first), max(null_pages), sum(long_lists[140000]) FROM ";
        assertThat(file.duckDb(query + "{f}")).isEqualTo(database.rows(query + "long"));
        assertThat(List.of(file.column("n").min(), file.column("n").max())).containsExactly("1", "210000");
    }
}
