package io.shardline.catalog.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.shardline.catalog.sql.SqlToken.Kind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SqlScannerTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "'it''s -- here'",
                "'ends in \\'",
                "E'\\' \\\\'",
                "e'a' -- goes on\n '\\' b'",
                "U&'\\0061'",
                "X'ff'",
                "$$ ' $a$ $$",
                "$a1$ $$ $A1$ $a1$"
            })
    void aStringIsOneTokenHoweverItIsQuoted(String literal) {
        assertThat(SqlScanner.scan("a=" + literal + " b"))
                .extracting(SqlToken::kind, SqlToken::text)
                .containsExactly(
                        tuple(Kind.WORD, "a"),
                        tuple(Kind.SYMBOL, "="),
                        tuple(Kind.STRING, literal),
                        tuple(Kind.WORD, "b"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a", "E'a\\'", "E'a\\", "\"a", "$a$ b $$", "/* a /* b */", "/*/"})
    void whatNeverEndsTakesTheRest(String rest) {
        assertThat(SqlScanner.scan("a " + rest))
                .extracting(SqlToken::kind, SqlToken::text)
                .containsExactly(tuple(Kind.WORD, "a"), tuple(Kind.UNTERMINATED, rest));
    }

    @Test
    void commentsSeparateTokensAndNamesAreFolded() {
        assertThat(SqlScanner.scan("Ab$$/* /* ' */ */\"C\"\"d\".É<=--'\r-1.5e-3,0xFF::$1"))
                .extracting(SqlToken::name)
                .containsExactly("ab$$", "C\"d", ".", "É", "<=", "-", "1.5e-3", ",", "0xff", "::", "$", "1");
    }
}
