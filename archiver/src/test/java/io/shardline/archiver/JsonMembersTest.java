package io.shardline.archiver;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.archiver.Fixture.Exported;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The copies of jsonb members are what PostgreSQL's own operators give. */
class JsonMembersTest {
    private final TestDatabase database = PostgresServer.shared().createDatabase();
    private Fixture fixture;

    @BeforeEach
    void createFixture(@TempDir Path folder) {
        fixture = new Fixture(database, folder);
    }

    @AfterEach
    void dropDatabase() {
        database.close();
    }

    @Test
    void aCopyIsRightForDocumentsOfAnyShape() throws Exception {
        database.execute("""
                CREATE TABLE odd (k integer GENERATED ALWAYS AS IDENTITY, v jsonb);
                INSERT INTO odd (v) VALUES ('null'), ('""'), ('"null"'), ('1.50'), ('-1e30'), ('false'), ('[]'), ('{}'),
                    ('"q\\"}, \\\\"'), ('"\\\\u0041 \\u0001\\u001f\\b\\f\\n\\r\\t/é😀"'), ('[{"a": 1}, "]"]'),
                    ('{"b": {"a": "inner"}, "a\\": 1, ": 2}'), ('{"b": "x", "bb": 2}'), (NULL);
                CREATE TABLE t AS
                SELECT n, jsonb_build_object('a', 'usual', 'o', jsonb_build_object('b', n % 2, 'p', '{"q": true}'::jsonb)) AS doc
                FROM generate_series(1, 131072) n;
                INSERT INTO t SELECT 200000 + row_number() OVER (), doc FROM odd one, odd other, LATERAL (VALUES (one.v),
                    (jsonb_build_object('', other.v, 'a', one.v, 'o', other.v, 'zz', one.v)),
                    (jsonb_build_object('o', jsonb_build_object('b', one.v, 'p', jsonb_build_object('q', other.v))))) docs (doc)""");
        Exported file = fixture.export("t");
        assertThat(file.column("doc").members()).containsExactly("a", "o/b", "o/p/q");
        assertThat(file.duckDb("""
                SELECT n, _shardline.member_2_0, _shardline.member_2_1, _shardline.member_2_2 FROM {f} WHERE n > 131000 ORDER BY n""")).isEqualTo(database.rows("""
                SELECT n, doc ->> 'a', doc -> 'o' ->> 'b', doc -> 'o' -> 'p' ->> 'q' FROM t WHERE n > 131000 ORDER BY n"""));
    }

    @Test
    void costlyRareAndNestedMembersAreNotCopied() throws Exception {
        database.execute("""
                CREATE TABLE t AS SELECT jsonb_strip_nulls(jsonb_build_object('kind', n % 3, 'token', md5(n::text), 'list', ARRAY[1],
                    'rare', CASE WHEN n % 500 = 0 THEN 1 END, 'odd/key', 1)) AS doc FROM generate_series(1, 5000) n""");
        assertThat(fixture.roundTrip("t").column("doc").members()).containsExactly("kind");
    }
}
