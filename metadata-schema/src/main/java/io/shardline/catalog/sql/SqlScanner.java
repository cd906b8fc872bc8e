package io.shardline.catalog.sql;

import io.shardline.catalog.sql.SqlToken.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the words, literals and symbols of SQL text as PostgreSQL does with {@code standard_conforming_strings} on, and
 * skips its comments. It takes any text, and leaves it to the server to say what is wrong with it.
 */
public final class SqlScanner {
    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`?:";

    private final String sql;
    private int at;

    private SqlScanner(String sql, int start) {
        this.sql = sql;
        this.at = start;
    }

    /** All tokens of a file or statement. Operator characters that follow each other are one symbol. */
    public static List<SqlToken> scan(String sql) {
        // Editors put a byte order mark at the start of a file.
        SqlScanner scanner = new SqlScanner(sql, sql.startsWith("\uFEFF") ? 1 : 0);
        List<SqlToken> tokens = new ArrayList<>();
        for (SqlToken token = scanner.next(); token != null; token = scanner.next()) {
            tokens.add(token);
        }
        return tokens;
    }

    /** A scanner that gives one token at a time, for a caller that may stop early. */
    public static SqlScanner over(String sql) {
        return new SqlScanner(sql, 0);
    }

    /** Returns null at the end of the text. */
    public @Nullable SqlToken next() {
        skipBlanks();
        if (at == sql.length()) {
            return null;
        }
        int start = at;
        Kind kind = skipToken();
        return new SqlToken(kind, sql.substring(start, at), start);
    }

    private Kind skipToken() {
        char first = peek(0);
        if (first == '(' || first == ')' || first == ',') {
            // These are the commonest tokens, so they are spared the tests below.
            at++;
            return Kind.SYMBOL;
        }
        if (isAt('/', '*')) {
            return unterminated();
        }
        if (first == '\'' || (peek(1) == '\'' && "eEbBxXnN".indexOf(first) >= 0) || isAtUnicodeQuote('\'')) {
            return string(first == 'e' || first == 'E');
        }
        if (first == '"' || isAtUnicodeQuote('"')) {
            return skipQuoted('"', false) ? Kind.QUOTED_NAME : unterminated();
        }
        if (first == '$') {
            return dollar();
        }
        if (isDigit(first) || (first == '.' && isDigit(peek(1)))) {
            return number();
        }
        if (isLetter(first)) {
            return word();
        }
        if (OPERATOR_CHARACTERS.indexOf(sql.charAt(at++)) >= 0) {
            while (OPERATOR_CHARACTERS.indexOf(peek(0)) >= 0 && !isAt('-', '-') && !isAt('/', '*')) {
                at++;
            }
        }
        return Kind.SYMBOL;
    }

    private Kind word() {
        for (char c = peek(0); isLetter(c) || isDigit(c) || c == '$'; c = peek(0)) {
            at++;
        }
        return Kind.WORD;
    }

    private void skipSpace() {
        while (isSpace(peek(0))) {
            at++;
        }
    }

    /** Stops at a comment that never ends. */
    private void skipBlanks() {
        do {
            skipSpaceAndLineComments();
        } while (isAt('/', '*') && skipBlockComment());
    }

    private void skipSpaceAndLineComments() {
        skipSpace();
        while (isAt('-', '-')) {
            skip(c -> !isLineBreak(c));
            skipSpace();
        }
    }

    private boolean skipBlockComment() {
        int start = at;
        int depth = 0;
        while (at < sql.length()) {
            int step = isAt('/', '*') ? 1 : isAt('*', '/') ? -1 : 0;
            at += step == 0 ? 1 : 2;
            depth += step;
            if (depth == 0) {
                return true;
            }
        }
        at = start;
        return false;
    }

    /** A string goes on, under the same rules for backslashes, if another one follows it after a line break. */
    private Kind string(boolean backslashEscapes) {
        while (skipQuoted('\'', backslashEscapes)) {
            int end = at;
            skipSpaceAndLineComments();
            if (peek(0) != '\'' || sql.substring(end, at).chars().noneMatch(SqlScanner::isLineBreak)) {
                at = end;
                return Kind.STRING;
            }
        }
        return unterminated();
    }

    /** False if the quotation never ends. */
    private boolean skipQuoted(char quote, boolean backslashEscapes) {
        at = sql.indexOf(quote, at) + 1;
        while (at < sql.length()) {
            char c = sql.charAt(at++);
            if ((c == '\\' && backslashEscapes) || (c == quote && peek(0) == quote)) {
                at++;
            } else if (c == quote) {
                return true;
            }
        }
        return false;
    }

    private Kind dollar() {
        int start = at++;
        if (isLetter(peek(0))) {
            skip(c -> isLetter(c) || isDigit(c));
        }
        if (peek(0) != '$') {
            at = start + 1;
            return Kind.SYMBOL;
        }
        String tag = sql.substring(start, ++at);
        int closing = sql.indexOf(tag, at);
        if (closing < 0) {
            return unterminated();
        }
        at = closing + tag.length();
        return Kind.STRING;
    }

    /** Letters count as part of a number, as in {@code 0xff}, {@code 1_000} and {@code 1e5}. */
    private Kind number() {
        skip(c -> isDigit(c) || isLetter(c) || c == '.' || ((c == '+' || c == '-') && isInExponent()));
        return Kind.NUMBER;
    }

    private boolean isInExponent() {
        return Character.toLowerCase(peek(-1)) == 'e' && isDigit(peek(1));
    }

    private Kind unterminated() {
        at = sql.length();
        return Kind.UNTERMINATED;
    }

    private void skip(IntPredicate wanted) {
        while (at < sql.length() && wanted.test(sql.charAt(at))) {
            at++;
        }
    }

    private boolean isAt(char first, char second) {
        return peek(0) == first && peek(1) == second;
    }

    private boolean isAtUnicodeQuote(char quote) {
        return (peek(0) == 'u' || peek(0) == 'U') && peek(1) == '&' && peek(2) == quote;
    }

    private char peek(int ahead) {
        return at + ahead < sql.length() ? sql.charAt(at + ahead) : '\0';
    }

    private static boolean isSpace(int c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }

    private static boolean isLineBreak(int c) {
        return c == '\n' || c == '\r';
    }

    private static boolean isDigit(int c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isLetter(int c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }
}
