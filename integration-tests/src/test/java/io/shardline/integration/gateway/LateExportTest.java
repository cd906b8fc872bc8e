package io.shardline.integration.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A query fetches only the late rows and columns that it needs, and still gets the twin's answer. */
class LateExportTest {
    private static final int SMALL_FILE_BYTES = 20_000;

    private static Archived table;

    @BeforeAll
    static void archive() throws SQLException {
        table = new Archived(
                Rig.withShards(0),
                "id integer, word text COLLATE \"en-x-icu\", body text",
                2,
                "SELECT '2026-01-01Z'::timestamptz + g * interval '1 minute', g, 'b' FROM generate_series(1, 100) g");
        table.same("""
                INSERT INTO {t} SELECT '2026-01-01 01:30Z', g, (ARRAY['a', 'B', 'c', NULL])[g % 4 + 1],
                    (SELECT string_agg(md5(g || '-' || n), '') FROM generate_series(1, 30) n)
                FROM generate_series(101, 2100) g
                """);
    }

    @AfterAll
    static void drop() throws SQLException {
        table.close();
    }

    @Test
    void onlyWhatIsNeededIsFetched() throws SQLException, IOException {
        for (String query : List.of(
                "SELECT * FROM {t} WHERE id = 500",
                "SELECT id FROM {t}",
                "SELECT body FROM {t} WHERE md5(body) LIKE '000%' OR id = 200",
                "SELECT a.body, b.word FROM {t} a JOIN {t} b ON a.word = b.word WHERE a.id = 200 AND b.id = 204")) {
            List<Path> before = exports();
            table.rows("BEGIN");
            table.sameEitherWay(query);
            List<Path> made =
                    exports().stream().filter(path -> !before.contains(path)).toList();
            List<Long> sizes = made.stream().map(path -> path.toFile().length()).toList();
            table.rows("COMMIT");
            assertThat(sizes).as(query).isNotEmpty().allMatch(bytes -> bytes < SMALL_FILE_BYTES);
        }
    }

    @Test
    void oneTransactionAsksForDifferentParts() throws SQLException {
        table.rows("BEGIN");
        for (String query : List.of(
                "SELECT id FROM {t} WHERE id = 500 AND word = 'a'",
                "SELECT id FROM {t} WHERE id = 500",
                "SELECT body FROM {t} WHERE id = 500",
                "SELECT id FROM {t} WHERE word < 'b'",
                "SELECT id FROM {t} WHERE id = -1",
                "SELECT a.id, b.id FROM {t} a LEFT JOIN {t} b ON b.id = a.id + 1 AND b.word = 'a' WHERE b.id IS NULL",
                "SELECT id FROM {t} a WHERE id < 110 AND EXISTS (SELECT FROM {t} b WHERE b.id = a.id + 1000)",
                "SELECT count(*) FROM {t}")) {
            table.sameEitherWay(query);
        }
        table.rows("COMMIT");
        assertThat(table.twin
                        .assertSameAnswer("SELECT id FROM {t} WHERE 1 / (id - 500) > 0")
                        .sqlState())
                .isEqualTo("22012");
    }

    @Test
    void aConditionNeverMeetsARowThatTheTransactionCannotSee() throws SQLException {
        table.rows("BEGIN ISOLATION LEVEL REPEATABLE READ");
        table.same("SELECT id FROM {t} WHERE id = 1");
        table.twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 01:30Z', 0)");
        table.same("SELECT id FROM {t} WHERE 200 / id = 1");
        table.rows("COMMIT");
    }

    @Test
    void aLoopOfLookupsDoesNotFetchForEach() throws SQLException, IOException {
        int before = exports().size();
        table.rows("BEGIN");
        for (int id = 101; id <= 150; id++) {
            assertThat(table.same("SELECT word FROM {t} WHERE id = " + id)).hasSize(1);
        }
        int made = exports().size() - before;
        table.rows("COMMIT");
        assertThat(made).isLessThan(20);
    }

    private static List<Path> exports() throws IOException {
        try (Stream<Path> files = Files.walk(table.rig.home.resolve("temporary"), 2)) {
            return files.filter(path -> path.toFile().length() > 0 && Files.isRegularFile(path))
                    .toList();
        }
    }
}
