package io.shardline.query.split;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.shardline.query.split.SelectFinder.Block;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SelectFinderTest {
    private final List<String> skipped = new ArrayList<>();

    @Test
    void findsTheTextOfEachBlockOverOneTable() {
        String sql = "WITH u AS (SELECT a, sum(b) FROM t GROUP BY 1) /* (SELECT a FROM x) */ SELECT max(c) FROM s.v;";

        assertThat(SelectFinder.in(sql, skipped::add))
                .extracting(block -> sql.substring(block.start(), block.end()), Block::nested)
                .containsExactly(
                        tuple("SELECT a, sum(b) FROM t GROUP BY 1", true), tuple("SELECT max(c) FROM s.v", false));
        assertThat(skipped).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT a FROM t JOIN u ON true          | a SELECT has a join
            SELECT a FROM t UNION SELECT a FROM u   | a clause that cannot be split
            (SELECT a FROM t) ORDER BY b            | a clause that cannot be split
            WITH t AS (VALUES (1)) SELECT * FROM t  | t is defined by WITH
            SELECT rank() OVER () FROM t            | window functions
            """)
    void saysWhyItSkipsABlock(String sql, String reason) {
        assertThat(SelectFinder.in(sql, skipped::add)).isEmpty();
        assertThat(skipped).singleElement().asString().contains(reason);
    }
}
