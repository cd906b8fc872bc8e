package io.shardline.integration.readers;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.shardline.integration.Policy;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Other programs, with their default settings, find the twin's rows in the paths that {@code shardline.files} lists. */
class OutsideReadersTest {
    /** Readers answer these with the help of statistics, dictionaries and Bloom filters. */
    private static final List<String> LOOKUPS = List.of(
            "id=16500", "label=é77", "kind=k3", "small=-32768", "n9=-0.01", "n38=-0.5", "d=1582-10-04", "f=-Infinity");

    private static Rig rig;
    private static List<String> paths;
    private static List<String[]> expectedRows;

    @BeforeAll
    static void archiveEveryType() throws IOException, SQLException {
        rig = Rig.withShards(0);
        rig.db.execute(Files.readString(OutsideReader.FOLDER.resolve("samples.sql")));
        rig.db.execute("CREATE TABLE samples (LIKE twin) PARTITION BY RANGE (ts)");
        Policy policy = rig.manage("public.samples");
        policy.bloom = List.of("id", "label", "small", "n9", "n38", "d");
        Twin twin = new Twin(rig.db, "samples", "twin");
        rig.start().backfill(Rig.DAY, Rig.hour(4));
        rig.db.execute("INSERT INTO samples TABLE twin");
        rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(3));
        for (String change : List.of(
                "DROP gone",
                "ADD gone integer DEFAULT 7",
                "ADD empty date",
                "RENAME old_name TO new_name",
                "ALTER narrow TYPE bigint",
                "ALTER n5 TYPE numeric(12,1)")) {
            rig.alter(twin, "ALTER TABLE {t} " + change);
        }
        rig.run(Job.ARCHIVE);
        rig.db.execute("ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'");
        rig.run(Job.ARCHIVE);

        paths = rig.db.rows(
                "SELECT path FROM shardline.files WHERE table_name = 'public.samples' ORDER BY range_start");
        String values = String.join(", ", texts("SELECT sql FROM expected ORDER BY side, attnum, name"));
        expectedRows = sorted(texts("SELECT array_to_string(ARRAY[" + values + "], E'\\t') FROM twin"));
    }

    @AfterAll
    static void stop() {
        rig.close();
    }

    @ParameterizedTest
    @EnumSource
    void readsWhatTheTwinHolds(OutsideReader reader, @TempDir Path folder) throws Exception {
        boolean byId = reader == OutsideReader.ICEBERG;
        List<String> lookups = byId ? List.of() : LOOKUPS;

        List<String> lines = reader.read(lookups, paths, folder);

        List<String> names = List.of(lines.get(1).split("\t"));
        int[] compared = IntStream.range(0, names.size())
                .filter(i -> !names.get(i).startsWith("'member_"))
                .toArray();
        assertThat(Arrays.stream(compared).mapToObj(names::get))
                .containsExactlyElementsOf(texts(
                        "SELECT shown(CASE WHEN %s AND NOT side THEN attnum::text ELSE name END, 'text') FROM expected ORDER BY side, attnum, name"
                                .formatted(byId)));
        List<String[]> rows = sorted(lines.subList(2, lines.size()));
        assertThat(rows.size()).isEqualTo(expectedRows.size());
        for (int row = 0; row < rows.size(); row++) {
            for (int i = 0; i < compared.length; i++) {
                String[] expected = expectedRows.get(row);
                String name = names.get(compared[i]);
                assertEquals(expected[i], rows.get(row)[compared[i]], () -> name + " where id = " + expected[1]);
            }
        }
        assertThat(lines.get(0))
                .as("the rows with %s", lookups)
                .isEqualTo(lookups.stream().map(OutsideReadersTest::countInTwin).collect(joining("\t")));
    }

    @Test
    void theFilesHaveEveryEncodingAndOneIsEmpty() throws SQLException {
        assertThat(rig.db.rows("SELECT row_count > 0 FROM shardline.files ORDER BY range_start"))
                .containsExactly("t", "f", "t", "t");
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:")) {
            assertThat(texts(duckDb, """
                    SELECT DISTINCT type || ' ' || CASE WHEN encodings LIKE '%%DICTIONARY%%' THEN 'DICTIONARY' ELSE regexp_replace(encodings, 'RLE|[, ]', '', 'g') END
                    FROM parquet_metadata('%s') WHERE stats_null_count IS DISTINCT FROM num_values
                    """.formatted(paths.get(0))))
                    .contains(
                            "BOOLEAN PLAIN",
                            "INT32 PLAIN",
                            "INT32 DICTIONARY",
                            "INT32 DELTA_BINARY_PACKED",
                            "INT64 PLAIN",
                            "INT64 DELTA_BINARY_PACKED",
                            "FLOAT DICTIONARY",
                            "DOUBLE PLAIN",
                            "BYTE_ARRAY DICTIONARY",
                            "BYTE_ARRAY DELTA_LENGTH_BYTE_ARRAY",
                            "FIXED_LEN_BYTE_ARRAY PLAIN",
                            "FIXED_LEN_BYTE_ARRAY DICTIONARY");
        }
    }

    @Test
    void theTablesFolderHoldsNothingButItsFiles() throws IOException {
        try (Stream<Path> inside = Files.walk(Path.of(paths.get(0)).getParent().getParent())) {
            assertThat(inside.filter(Files::isRegularFile).map(Path::toString))
                    .containsExactlyInAnyOrderElementsOf(paths);
        }
    }

    private static String countInTwin(String lookup) {
        String count = rig.db.value("SELECT count(*) FROM twin WHERE " + lookup.replace("=", " = '") + "'");
        assertThat(count).as(lookup).isNotEqualTo("0");
        return count;
    }

    /** Splits the lines, and sorts them by the id in their second column. */
    private static List<String[]> sorted(List<String> lines) {
        return lines.stream()
                .map(line -> line.split("\t", -1))
                .sorted(Comparator.comparing(row -> row[1]))
                .toList();
    }

    private static List<String> texts(String query) throws SQLException {
        try (Connection session = rig.db.connect();
                Statement sql = session.createStatement()) {
            sql.execute("SET TimeZone = 'UTC'; SET jit = off");
            return texts(session, query);
        }
    }

    private static List<String> texts(Connection session, String query) throws SQLException {
        List<String> texts = new ArrayList<>();
        try (Statement sql = session.createStatement();
                ResultSet rows = sql.executeQuery(query)) {
            while (rows.next()) {
                texts.add(rows.getString(1));
            }
        }
        return texts;
    }
}
