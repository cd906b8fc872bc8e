package io.shardline.integration.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.ingest.IngestOptions;
import io.shardline.ingest.IngestWiring;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.MessageDigest;
import java.sql.Connection;
import java.util.HexFormat;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** The exports of PostgreSQL and MySQL are read with their escapes or refused, and CSV keeps its backslashes. */
class BackslashesTest extends WideTableCase {
    private static final String TABS = "ts\tnote\n2026-01-01\t";
    private static final String COMMAS = "ts,note\n2026-01-01,";

    @ParameterizedTest
    @ValueSource(strings = {"\t", ",", "|"})
    void postgresTextFormatComesBackAsItWas(String separator) throws Exception {
        rig.db.execute("""
                INSERT INTO twin (ts, id, amount, note, bytes, doc, tags)
                SELECT '2026-01-01 00:00Z'::timestamptz + n * interval '1 s', n, 1.234, note, convert_to(note, 'UTF8'),
                       to_jsonb(note), ARRAY[note]
                FROM generate_series(1, 300) n, unnest(ARRAY[NULL, '', '\\N', 'NULL', 'C:\\new\\', '"quoted"', ' a,b|c ', '\\.',
                                                             E'\\b\\f\\n\\r\\t' || chr(11), 'é😀']) note""");
        ByteArrayOutputStream export = new ByteArrayOutputStream();
        try (Connection connection = rig.db.connect()) {
            connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY twin TO STDOUT (HEADER, DELIMITER '" + separator + "')", export);
        }
        assertRefused(export.toByteArray(), "", "Line 2", "\\N", "format");

        load(export.toByteArray(), "format=text");

        twin.assertSameRows();
    }

    @Test
    void aLateRowCanShowThatBackslashesArePlain() {
        String body = TABS + "C:\\temp\n" + "2026-01-01\tx\n".repeat(5000);
        assertRefused(body, "", "Line 2, column note", "option format");

        load(body + "2026-01-01\tC:\\Users", "");

        assertThat(rig.db.number("SELECT count(*) FROM t WHERE note IN ('C:\\temp', 'C:\\Users')"))
                .isEqualTo(2);
    }

    @Test
    void aKeyThatTheFirstReleaseStoredStillMatches() throws Exception {
        String body = COMMAS + "\\N";
        String digest = HexFormat.of()
                .formatHex(MessageDigest.getInstance("SHA-256")
                        .digest(("null UTC UTF-8 false false" + body).getBytes(UTF_8)));
        rig.db.execute("""
                INSERT INTO shardline.ingest_request (table_id, key, id, digest, shards, row_count, done)
                SELECT table_id, 'old', gen_random_uuid(), '%s', '{}', 1, true FROM shardline.range_partition LIMIT 1""".formatted(digest));

        assertThat(IngestCase.send(rig, "t", body, "old").alreadyStored()).isOne();
        IngestOptions other = IngestOptions.parse(Map.of("null", "\\N"));
        assertThatThrownBy(() -> IngestWiring.ingester(rig.lifecycle(), IngestCase.MAX_LINE)
                        .run("t", new ByteArrayInputStream(body.getBytes(UTF_8)), other, "old", rows -> {}))
                .hasMessageContaining("other content or options");
    }
}
