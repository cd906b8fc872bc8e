package io.shardline.query.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.query.rows.CancellableWork;
import io.shardline.support.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ParserTest {
    private static final List<String> DIALECT = List.of(
            "SELECT \"a#1\", ctid FROM archive.\"1 x y\" WHERE ((\"a#1\" >= (-5))) AND ((b ~~ E'a\\\\%')) FOR UPDATE",
            "SELECT count(DISTINCT a ORDER BY a DESC NULLS FIRST) FILTER (WHERE (b = ANY ('{1,NULL}'::integer[]))) FROM s.t GROUP BY 1 HAVING (sum(c) > 1.5e3)",
            "SELECT CASE WHEN (r1.*)::text IS NOT NULL THEN ROW(r1.a, r1.b) END FROM (s.t r1 LEFT JOIN (SELECT r2.a FROM s.u r2) s4(c1) ON (TRUE))",
            "SELECT percentile_disc(0.5::double precision) WITHIN GROUP (ORDER BY (a) USING OPERATOR(pg_catalog.~<~) NULLS LAST) FROM s.t LIMIT 3::bigint OFFSET $1::bigint",
            "SELECT (a[1:2][:3]), \"left\"(b, 2), f(VARIADIC ARRAY[1, 2]), B'01'::bit(2), 'x'::\"char\", NULL::timestamp(3) with time zone[] FROM s.t TABLESAMPLE BERNOULLI(1.5)",
            "SELECT NULL FROM s.t r1 WHERE EXISTS (SELECT NULL FROM s.u r2 WHERE ((r1.a IS DISTINCT FROM r2.a))) AND (CASE a WHEN 1 THEN true ELSE (NOT b) END)");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            a + b * c ^ d                      | a + (b * (c ^ d))
            a - b - c                          | (a - b) - c
            -a ^ 2                             | (-a) ^ 2
            -1::text                           | -(1::text)
            a<-1                               | a < (-1)
            NOT a = b AND c OR d               | ((NOT (a = b)) AND c) OR d
            a = b IS NULL                      | (a = b) IS NULL
            a ->> 'k' = 'v'                    | (a ->> 'k') = 'v'
            a ->> b + 1                        | a ->> (b + 1)
            a NOT BETWEEN 1 AND 2 AND b        | (a < 1 OR a > 2) AND b
            a NOT ILIKE 'x' ESCAPE '!'         | a !~~* like_escape('x', '!')
            a AT TIME ZONE 'UTC' + b           | timezone('UTC', a) + b
            EXTRACT(EPOCH FROM Ts)             | "extract"('epoch', "ts")
            a[1:-1]::int*-2                    | (CAST(a[(1):(-1)] AS int)) * (-2)
            E'it\\'s' != $1                    | 'it''s' <> ($1)
            interval '1' hour                  | CAST('1' AS interval hour)
            $q$it's$q$ /* a /* b */ c */       | 'it''s'
            """)
    void readsAsPostgresDoes(String written, String meant) {
        assertThat(SelectParser.expression(written)).isEqualTo(SelectParser.expression(meant));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'a'\n'b'",
                "E'\\x41'",
                "U&'a'",
                "U&\"a\"",
                "a +\013b",
                "$ 1",
                "1e",
                "1_000",
                "0x10",
                "a < b < c",
                "a COLLATE \"C\"",
                "public.f(a)",
                "a::public.t",
                "sum(a) OVER ()",
                "f(a => 1)",
                "'a",
                "/* a"
            })
    void refusesWhatItCouldMisread(String sql) {
        assertThatThrownBy(() -> SelectParser.expression(sql)).isInstanceOf(QueryException.class);
    }

    @Test
    void printsTheWholeDialectSoThatItReadsTheSame() {
        DIALECT.forEach(
                sql -> assertRoundTrip(((Command.Query) CommandParser.parse(sql).get(0)).select()));
    }

    @Test
    void aParameterStaysOneLiteral() {
        String awkward = "\\'); SELECT 1; --";
        Expr bound = SelectParser.expression("$1::text").bind(List.of(awkward));
        assertThat(SelectParser.expression(bound.toString()))
                .isEqualTo(Expr.string(awkward).cast("text"));
    }

    @Test
    void mutatedStatementsParseFaithfullyOrFailCleanly() {
        Random random = new Random(1);
        List<String> pieces = new ArrayList<>(List.of("'", "\"", "$$", "/*", "--", "\\", "é", "\0", "1e", "..", ";"));
        DIALECT.forEach(sql ->
                Lexer.tokens(sql).forEach(token -> pieces.add(" " + sql.substring(token.start(), token.end()) + " ")));
        int accepted = 0;
        for (int round = 0; round < 20_000; round++) {
            StringBuilder sql = new StringBuilder(DIALECT.get(random.nextInt(DIALECT.size())));
            for (int edits = 1 + random.nextInt(2); edits > 0 && !sql.isEmpty(); edits--) {
                int at = random.nextInt(sql.length());
                sql.replace(
                        at,
                        at + (random.nextInt(20) == 0 ? sql.length() : random.nextInt(4)),
                        random.nextBoolean() ? "" : pieces.get(random.nextInt(pieces.size())));
            }
            List<Command> commands;
            try {
                commands = CommandParser.parse(sql.toString());
            } catch (QueryException refused) {
                continue;
            }
            if (!commands.isEmpty() && commands.get(0) instanceof Command.Query query) {
                assertRoundTrip(query.select());
                accepted++;
            }
        }
        assertThat(accepted).isGreaterThan(500);
    }

    @ParameterizedTest
    @ValueSource(strings = {"(", "NOT ", "- ", "1 + ", "f(", "ARRAY[", "CASE WHEN ", "(SELECT ", "1, "})
    @Timeout(20)
    void endlessNestingGetsAQuickError(String step) {
        CompletableFuture<?> parse = CompletableFuture.runAsync(
                () -> CommandParser.parse("SELECT " + step.repeat(step.equals("1, ") ? 600_000 : 50_000) + "1"),
                task -> Threads.named("parser", CancellableWork.STACK_BYTES)
                        .newThread(task)
                        .start());
        assertThat(parse)
                .failsWithin(Duration.ofSeconds(15))
                .withThrowableThat()
                .havingCause()
                .isInstanceOfSatisfying(
                        QueryException.class,
                        error -> assertThat(error.sqlState()).isEqualTo(QueryException.TOO_COMPLEX));
    }

    private static void assertRoundTrip(Select select) {
        assertThat(CommandParser.parse(select.toString())).containsExactly(new Command.Query(select));
    }
}
