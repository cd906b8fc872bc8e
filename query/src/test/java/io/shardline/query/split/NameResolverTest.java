package io.shardline.query.split;

import static io.shardline.query.split.CallsTable.resolve;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.query.rules.Decline;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Select;
import io.shardline.query.sql.SelectParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NameResolverTest {
    @Test
    void labelsOutputsAsPostgresDoes() {
        Select select = resolve("""
                SELECT c.ms, ms AS took, max(ms)::text, ms + 1, (ms + 1)::bigint, '1:00'::time(0) with time zone,
                       '{}'::character varying(3)[], '::1'::inet, CASE WHEN true THEN 1 END FROM calls c""");

        assertThat(select.targets())
                .extracting(Expr::text)
                .containsExactly("ms", "took", "max", "?column?", "int8", "timetz", "varchar", "inet", "case");
    }

    @Test
    void groupByPrefersTheColumnAndOrderByTheOutput() {
        Select select =
                resolve("SELECT ms / 10 AS ms, length(region) AS size FROM calls GROUP BY ms, size ORDER BY ms");

        assertThat(select.groupBy()).containsExactly(Expr.column("_ms"), SelectParser.expression("length(_region)"));
        assertThat(select.orderBy().get(0).arg(0)).isEqualTo(Expr.number(1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT other.ms FROM calls                         | is not a column of the table
            SELECT * FROM calls                                | the type of column mood is not built in
            SELECT ms AS a, region AS a FROM calls ORDER BY a  | an ambiguous name
            SELECT region::regclass FROM calls                 | a type that depends on the search path
            SELECT ms FROM calls LIMIT ms                      | a column in LIMIT
            """)
    void declinesWhatOnlyTheCallersSessionCanResolve(String select, String reason) {
        assertThatThrownBy(() -> resolve(select)).isInstanceOf(Decline.class).hasMessageContaining(reason);
    }
}
