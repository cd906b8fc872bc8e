package io.shardline.integration.ingest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.shardline.ingest.IngestOptions;
import io.shardline.ingest.IngestWiring;
import io.shardline.integration.Rig;
import io.shardline.support.ShardlineException;
import io.shardline.testkit.Twin;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Files as people save them give the rows of the clean file, or an error that says where and why. */
class FormatsTest {
    private static final String CLEAN = """
            ts,the_id,note
            2026-01-01 00:10:00+00,1,plain é
            2026-01-01T01:10:00Z,2,"two
            lines \\ ""quoted""\"
            2026-01-01 02:10:00,3,""
            2026-01-01 05:10:00.5+02:00,4,
            """;
    private static final String ROW = "2026-01-01 00:00:00,";

    private static Rig rig;
    private static Twin twin;

    @BeforeAll
    static void start() {
        rig = Rig.withShards(2);
        rig.db.execute("""
                CREATE TABLE t (ts timestamptz NOT NULL, the_id bigint NOT NULL CHECK (the_id > 0), note varchar(40), day date,
                                doc jsonb, raw json, tags text[], docs jsonb[], grid numeric[]) PARTITION BY RANGE (ts)""");
        rig.manage("public.t");
        twin = Twin.create(rig.db, "t", "twin");
        rig.start().backfill(Rig.DAY, Rig.hour(4));
    }

    @AfterAll
    static void stop() {
        rig.close();
    }

    @BeforeEach
    void empty() {
        rig.db.execute("DELETE FROM t; DELETE FROM twin");
    }

    static Stream<Arguments> variants() throws IOException {
        return Stream.of(
                arguments("clean", utf8(CLEAN)),
                arguments("BOM", utf8("\ufeff" + CLEAN)),
                arguments("UTF-16", ("\ufeff" + CLEAN).getBytes(UTF_16LE)),
                arguments("CRLF", utf8(CLEAN.replace("\n2", "\r\n2").stripTrailing())),
                arguments("semicolons", utf8(CLEAN.replace(',', ';'))),
                arguments("Excel's separator line", utf8("sep=;\n" + CLEAN.replace(',', ';'))),
                arguments("a space after each comma", utf8(CLEAN.replace(",", ", "))),
                arguments("tabs", utf8(CLEAN.replace(',', '\t'))),
                arguments("header spelling", utf8(CLEAN.replace("ts,the_id,note", "\"TS\", The Id ,Note"))),
                arguments("blank lines", utf8("\n,,\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + "\n\n")),
                arguments(
                        "trailing separators", utf8(CLEAN.replace("\n2", ",\n2").stripTrailing() + ",")),
                arguments("gzip", gzip(CLEAN)),
                arguments("JSON Lines", utf8("""
                        {"note": "plain \\u00e9", "ts": "2026-01-01 00:10:00+00", "the_id": 1}

                        {"TS": "2026-01-01T01:10:00Z", "the_id": "2", "note": "two\\nlines \\\\ \\"quoted\\""}
                        {"ts": "2026-01-01 02:10:00", "the_id": 3, "note": "", "doc": null}
                        {"ts": "2026-01-01 05:10:00.5+02:00", "the_id": 4}""")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("variants")
    void aVariantLoadsAsTheCleanFileDoes(String name, byte[] body) {
        IngestCase.copy(rig, "twin", CLEAN);

        assertThat(IngestCase.send(rig, "t", body, Map.of()).direct()).as(name).isEqualTo(4);

        twin.assertSameRows();
    }

    static Stream<Arguments> faults() {
        String csv = "ts,the_id,note\n" + ROW + "1,\"a\nb\"\n\n";
        String json = "{\"ts\": \"2026-01-01\", \"the_id\": 1}\n";
        return Stream.of(
                arguments(csv + ROW + "x,", "Line 5, column the_id: invalid input syntax for type bigint: \"x\""),
                arguments(csv + ROW + ",", "Line 5, column the_id: null value in column \"the_id\" of public.t"),
                arguments(
                        csv + ROW + "-1,", "Line 5: new row for public.t violates check constraint \"t_the_id_check\""),
                arguments(csv + ROW + "2," + "x".repeat(41), "Line 5, column note: value too long"),
                arguments(csv + ROW + "2,a\0b", "Line 5: invalid byte sequence"),
                arguments(csv + "2026-01-32,2,", "Line 5, column ts: date/time field value out of range"),
                arguments(csv + ",2,", "Line 5, column ts: the row has no time"),
                arguments(csv + "1970-01-01,2,", "Line 5, column ts: public.t has no partition for \"1970-01-01\""),
                arguments(csv + "infinity,2,", "Line 5, column ts: public.t has no partition"),
                arguments(csv + ROW + "2", "Line 5: it has 2 fields, but the header has 3"),
                arguments(json + "{\"ts\": ", "Line 2: this is not JSON"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("faults")
    void aFaultIsNamedAndNothingIsStored(String body, String message) {
        assertThatThrownBy(() -> IngestCase.send(rig, "t", body, null))
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        e -> assertThat(e.kind()).isEqualTo(ShardlineException.Kind.BAD_INPUT))
                .hasMessageStartingWith(message);

        assertThat(rig.db.number("SELECT count(*) FROM t")).isZero();
    }

    @Test
    void optionsSettleWhatIsAmbiguous() {
        byte[] latin = "note;extra;day;the_id;ts\nañil;x;01/02/2024;1;01.01.2026 03:30\n".getBytes(ISO_8859_1);
        assertThatThrownBy(() -> IngestCase.send(rig, "t", latin, Map.of("skip-unknown", "", "date-order", "dmy")))
                .hasMessageStartingWith("Line 2, column note: this is not UTF-8 text");

        IngestCase.send(
                rig,
                "t",
                latin,
                Map.of(
                        "skip-unknown",
                        "",
                        "date-order",
                        "dmy",
                        "encoding",
                        "windows-1252",
                        "time-zone",
                        "Europe/Madrid"));

        assertThat(rig.db.rows("SELECT note, day, ts AT TIME ZONE 'UTC' FROM t"))
                .containsExactly("añil|2024-02-01|2026-01-01 02:30:00");
    }

    @Test
    void aFileWithEveryFieldQuotedNeedsToSayWhatEmptyMeans() {
        byte[] quoted = utf8("ts,the_id,note,day\n" + ROW + "\"1\",\"\",\"\"");
        assertThatThrownBy(() -> IngestCase.send(rig, "t", quoted, Map.of())).hasMessageContaining("empty-is-null");

        IngestCase.send(rig, "t", quoted, Map.of("empty-is-null", "true"));

        assertThat(rig.db.number("SELECT num_nulls(note, day) FROM t")).isEqualTo(2);
    }

    @Test
    void jsonValuesBecomeWhatPostgresMakesOfThem() {
        for (String rest : Arrays.asList(
                "\"doc\": {\"a\": [1.10, 1e400, \"😀\\n\"]}, \"raw\": {\"b\":  1, \"b\": 2} , \"note\": 12345678901234567890.0",
                "\"doc\": \"a \\\"string\\\"\", \"raw\": 1.50, \"note\": {\"k\": true}",
                "\"tags\": [\"a,b\", null, \"NULL\", \"\\\\\\\"\", 5], \"docs\": [{\"x\": 1}, \"s\", 2], \"grid\": [[1.0, 2], [3, null]]",
                "\"tags\": [], \"grid\": \"{1,2}\", \"doc\": false")) {
            String line = "{\"ts\": \"2026-01-01 00:00Z\", \"the_id\": 1, " + rest + "}";
            rig.db.execute("INSERT INTO twin SELECT * FROM json_populate_record(NULL::twin, '" + line + "')");
            IngestCase.send(rig, "t", line, null);
        }

        twin.assertSameRows();
    }

    @Test
    void gzipIsReadThroughAllItsMembersAndMustBeWhole() throws IOException {
        byte[] first = gzip("ts,the_id\n" + ROW + "1\n");
        for (int change : new int[] {-4, 40}) {
            assertThatThrownBy(() -> IngestCase.send(rig, "t", Arrays.copyOf(first, first.length + change), Map.of()))
                    .hasMessageContaining("cannot be read to its end");
        }

        InputStream members =
                new SequenceInputStream(new ByteArrayInputStream(first), new ByteArrayInputStream(gzip(ROW + "2\n")));
        IngestWiring.ingester(rig.lifecycle(), IngestCase.MAX_LINE)
                .run("t", members, IngestOptions.DEFAULTS, null, rows -> {});

        assertThat(rig.db.rows("SELECT the_id FROM t")).containsExactly("1", "2");
    }

    private static byte[] utf8(String text) {
        return text.getBytes(UTF_8);
    }

    private static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            out.write(utf8(text));
        }
        return bytes.toByteArray();
    }
}
