package io.shardline.integration.ingest;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that pandas and pyarrow wrote (see make_samples.py beside them), files from Spark, and JSON arrays. */
class SamplesTest extends WideTableCase {
    static byte[] sample(String name) throws IOException {
        try (InputStream in = SamplesTest.class.getResourceAsStream("/ingest/" + name)) {
            return in.readAllBytes();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "pandas.csv",
                "pandas-german.csv",
                "pandas-records.json",
                "pandas-indented.json",
                "pandas-lines.json",
                "pandas.parquet",
                "pandas-int96.parquet",
                "pandas-v2.parquet"
            })
    void whatPandasWritesLoadsWithoutOptions(String name) throws IOException {
        rig.db.execute("""
                INSERT INTO twin (ts, id, count, amount, ok, note, day) VALUES
                    ('2026-01-01 00:10:00.25Z', 1, 7, 1.234, true, E'é, "x"\\ny', '2026-02-01'),
                    ('2026-01-01 01:10Z', 2, NULL, NULL, false, NULL, NULL),
                    ('2026-01-01 02:10Z', 3, 12000000000, 0.00001, true, 'C:\\temp\\new', '1985-03-04'),
                    ('2026-01-01 03:10Z', 4, -1, -12.5, false, '/', '2026-01-01')""");

        load(sample(name), "");

        twin.assertSameRows();
    }

    @Test
    void arrowTypesBecomeTheirPostgresTypes() throws IOException {
        rig.db.execute("""
                INSERT INTO twin (ts, count, amount, note, clock, numbers, doc) VALUES ('2026-01-01 00:10Z', 4294967295,
                    -12345678901234567890.123, 'bytes', '01:02:03.004', '{1,NULL}', '{"k": {"a": [1, 2], "b": null}}');
                INSERT INTO twin (ts, span) VALUES ('2026-01-01 00:10:00.25Z', '1.5 s')""");

        load(sample("pyarrow-types.parquet"), "");
        load(sample("pandas-timedelta.parquet"), "");

        twin.assertSameRows();
    }

    /** Spark 4.1 wrote these, the second with spark.sql.parquet.writeLegacyFormat, which has the older forms of lists. */
    @ParameterizedTest
    @ValueSource(strings = {"spark.parquet", "spark-legacy.parquet"})
    void sparkTimesAreInstantsInAnyZone(String name) throws IOException {
        rig.db.execute("""
                INSERT INTO twin (ts, id, amount, day, local, tags, numbers, docs, doc) VALUES
                    ('2026-01-01 00:10:00.123456Z', 1, -12.345, '2026-02-01', '1960-01-01 01:02:03.5', '{a,b}', '{1,NULL}',
                     ARRAY['{"k": 1}'::jsonb], '{"m": {"x": [[1.5]]}, "n": null}')""");

        load(sample(name), "time-zone=Asia/Tokyo");

        twin.assertSameRows();
    }

    @Test
    void whatCannotBeReadSaysHowToWriteIt() throws IOException {
        assertRefused(sample("pandas-columns.json"), "", "Line 1", "orient=\"records\"");
        assertRefused(sample("pandas-brotli.parquet"), "", "BROTLI", "zstd");
        assertRefused(sample("pandas-time-index.parquet"), "", "__index_level_0__", "skip-unknown");
    }

    @Test
    void anArrayMayBeLongerThanALineAndKeepsItsValuesAsWritten() {
        String array = IntStream.range(0, 5000)
                .mapToObj(id -> "{\"ts\": \"2026-01-01 00:00Z\", \"id\": " + id
                        + ", \"note\": \"]},\\\\\\\"\\\\\", \"doc\": [{\"a\": 1.10}]}")
                .collect(joining(",", "[", "]"));
        assertThat(array.length()).isGreaterThan(IngestCase.MAX_LINE);
        rig.db.execute("INSERT INTO twin SELECT * FROM json_populate_recordset(NULL::twin, '" + array + "')");

        load(array, "");
        load(" [\n]\n", "");

        twin.assertSameRows();
    }

    @Test
    void aFaultInAnArrayIsFoundByItsLineOrElseItsRow() {
        String good = "{\"ts\": \"2026-01-01\"}";
        String bad = "{\"ts\": \"2026-01-01\", \"id\": \"x\"}";
        assertRefused("[" + good + "," + bad + "]", "", "Row 2, column id");
        assertRefused("[\r\n" + good + ",\r\n\r\n" + bad + "]", "", "Line 4, column id");
    }
}
