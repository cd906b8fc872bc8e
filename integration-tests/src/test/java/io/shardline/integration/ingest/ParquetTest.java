package io.shardline.integration.ingest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.ingest.IngestOptions;
import io.shardline.ingest.IngestWiring;
import io.shardline.ingest.format.InputTooLarge;
import io.shardline.ingest.format.Upload;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Parquet as DuckDB and Shardline write it. */
class ParquetTest extends WideTableCase {
    private static final String TIME = "TIMESTAMPTZ '2026-01-01 00:00:00Z'";

    @TempDir
    Path folder;

    private byte[] duck(String query, String settings) throws SQLException, IOException {
        Path file = folder.resolve("duck.parquet");
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement()) {
            statement.execute("COPY (%s) TO '%s' (FORMAT parquet, %s)".formatted(query, file, settings));
        }
        return Files.readAllBytes(file);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "COMPRESSION snappy",
                "COMPRESSION zstd, PARQUET_VERSION v2",
                "COMPRESSION gzip",
                "COMPRESSION lz4_raw",
                "COMPRESSION uncompressed"
            })
    void everyRowGroupIsReadInEveryCodec(String settings) throws Exception {
        String rows = """
                SELECT TIMESTAMP '2026-01-01' + n * INTERVAL '2 seconds' AS ts, n::int AS id, (n * 0.001)::decimal(9, 3) AS amount,
                       n / 8::float8 AS ratio, n % 3 = 0 AS ok, nullif('note ' || n % 7, 'note 0') AS note,
                       DATE '2000-01-01' + n::int AS day, md5(n::text)::uuid AS uid, ARRAY[n::int, NULL] AS numbers
                FROM generate_series(1, 5000) AS series (n)""";
        rig.db.execute(
                "SET timezone = 'UTC'; INSERT INTO twin (ts, id, amount, ratio, ok, note, day, uid, numbers) " + rows);

        load(duck(rows, settings + ", ROW_GROUP_SIZE 2048"), "");

        twin.assertSameRows();
    }

    @Test
    void nestedAndExtremeValuesKeepTheirMeaning() throws Exception {
        rig.db.execute("""
                INSERT INTO twin (ts, amount, ratio, day, local, clock, span, bytes, doc, tags, numbers, docs) VALUES
                    ('2026-01-01 00:00Z', 18446744073709551615, 'NaN', '0044-03-15 BC', 'infinity', '24:00', '14 mons 3 days 0.25 s',
                     '\\x00ff', '{"a": {"1": "x\\"y"}, "b": [], "c": {"d": 1.50}, "e": "2026-01-01T00:00:00Z", "f": "NaN"}',
                     ARRAY['a"\\', NULL, 'NULL'], '{{1,2},{3,4}}', ARRAY['{"k": true}'::jsonb])""");

        load(duck("""
                SELECT %1$s AS ts, 18446744073709551615::ubigint AS amount, 'NaN'::float AS ratio, DATE '0044-03-15 (BC)' AS day,
                       TIMESTAMP 'infinity' AS local, TIME '24:00:00' AS clock, INTERVAL '14 months 3 days 250 ms' AS span,
                       '\\x00\\xFF'::blob AS bytes,
                       {a: MAP {1: 'x"y'}, b: []::int[], c: '{"d": 1.50}'::json, e: %1$s, f: 'NaN'::double} AS doc,
                       ['a"\\', NULL, 'NULL'] AS tags, [[1, 2], [3, 4]] AS numbers, [{k: true}] AS docs""".formatted(TIME), "COMPRESSION snappy"), "time-zone=Asia/Tokyo");

        twin.assertSameRows();
    }

    @Test
    void aFaultNamesItsRowAndColumn() throws Exception {
        String codec = "COMPRESSION snappy";
        String select = "SELECT " + TIME + " AS ts, ";
        assertRefused(duck(select + "n / 2 AS id FROM range(3) r (n)", codec), "", "Row 2, column id", "0.5");
        assertRefused(duck(select + "5 AS span", codec), "", "Row 1, column span", "option epoch");
        assertRefused(duck(select + "'\\xFF'::blob AS note", codec), "", "Row 1, column note", "UTF-8");
        assertRefused(duck(select + "range(200000) AS numbers", codec), "", "Row 1 is longer than");
        byte[] extra = duck(select + "1 AS extra", codec);
        assertRefused(extra, "", "\"extra\"", "skip-unknown");
        assertRefused(Arrays.copyOf(extra, extra.length - 1), "", "Parquet", "whole");

        load(extra, "skip-unknown");

        assertThat(rig.db.number("SELECT count(*) FROM t")).isOne();
    }

    @Test
    void aDamagedPageIsRefused() throws IOException {
        byte[] file = SamplesTest.sample("pandas-v2.parquet");
        file[40] ^= 1;

        assertRefused(file, "", "checksum");
    }

    @Test
    void aStreamThatAnnouncesTooMuchIsRefusedBeforeItIsCopied() throws IOException {
        Upload upload =
                new Upload(new ByteArrayInputStream(SamplesTest.sample("pandas.parquet")), (1L << 30) + 1, null);

        assertThatThrownBy(() -> IngestWiring.ingester(rig.lifecycle(), IngestCase.MAX_LINE)
                        .run("t", upload, IngestOptions.DEFAULTS, null, rows -> {}))
                .isInstanceOf(InputTooLarge.class)
                .hasMessageContainingAll("1 GB", "shardline load");
    }

    @Test
    void ourOwnArchiveLoadsBack() throws IOException {
        try (Rig source = Rig.withShards(1)) {
            String values = """
                    (ts, id, count, amount, ratio, ok, note, day, local, clock, span, uid, bytes, doc, tags, numbers, docs)
                    SELECT '2026-01-01 00:00Z'::timestamptz + n * interval '100001 us', n, n * 7919,
                           CASE n % 9 WHEN 0 THEN 'NaN' ELSE round(n / 7.0, n % 13) END, n / 7.0, n % 2 = 0,
                           nullif('\\N' || n % 5, '\\N0'), coalesce('2000-01-01'::date + nullif(n, 5), 'infinity'),
                           '1900-01-01'::timestamp + n * interval '1 h',
                           (ARRAY['01:02:03.000004', '24:00']::time[])[n % 2 + 1],
                           n * interval '1 s', md5(n::text)::uuid, int4send(n), to_jsonb('text ' || n),
                           ARRAY['a"' || n, NULL], '{{1},{2}}', ARRAY['"s"'::jsonb, 'null', NULL]
                    FROM generate_series(1, 17000) n""";
            source.db.execute("CREATE TABLE t (%s) PARTITION BY RANGE (ts)".formatted(rig.db.value("""
                    SELECT string_agg(attname || ' ' || atttypid::regtype || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END, ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0""")));
            source.manage("public.t");
            source.start().backfill(Rig.DAY, Rig.hour(1));
            source.db.execute("INSERT INTO t " + values);
            rig.db.execute("INSERT INTO twin " + values);
            source.run(Job.ARCHIVE);

            try (Stream<Path> files = Files.walk(source.store)) {
                for (Path file : files.filter(path -> path.toString().endsWith(".parquet"))
                        .toList()) {
                    IngestWiring.loader(
                                    rig.lifecycle(), IngestCase.MAX_LINE, IngestOptions.DEFAULTS, (what, count) -> {})
                            .load("t", file, null);
                }
            }
        }

        twin.assertSameRows();
    }
}
