package io.shardline.query.sql;

import io.shardline.catalog.sql.SqlScanner;
import io.shardline.catalog.sql.SqlToken;
import io.shardline.query.sql.Token.Category;
import java.util.ArrayList;
import java.util.List;

/**
 * Decodes what {@link SqlScanner} finds into the parser's tokens. The scanner takes any text, whereas this class refuses
 * every form that the gateway might read otherwise than PostgreSQL does.
 */
public final class Lexer {
    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`?";
    private static final int MAX_TOKENS = 1_000_000;
    private static final int MAX_OPERATOR_LENGTH = 63;
    private static final char VERTICAL_TAB = 0x0b;

    private final String sql;
    private final SqlScanner scanner;
    private final List<Token> tokens = new ArrayList<>();

    /** Where the last token ends. */
    private int end;

    private Lexer(String sql) {
        this.sql = sql;
        this.scanner = SqlScanner.over(sql);
    }

    /** The tokens of the text; the last one is the END. */
    public static List<Token> tokens(String sql) {
        if (sql.indexOf('\0') >= 0) {
            throw error("zero byte");
        }
        return new Lexer(sql).readAll();
    }

    private List<Token> readAll() {
        for (SqlToken found = scanner.next(); found != null; found = scanner.next()) {
            decode(found);
        }
        add(Category.END, "", sql.length(), sql.length());
        return tokens;
    }

    private void decode(SqlToken found) {
        switch (found.kind()) {
            case WORD -> word(found);
            case QUOTED_NAME ->
                add(Category.QUOTED, withoutUnicodeEscapes(found).name(), found);
            case STRING -> string(withoutUnicodeEscapes(found));
            case NUMBER -> add(Category.NUMBER, decimal(found.text()), found);
            case SYMBOL -> symbol(found);
            case UNTERMINATED ->
                throw error(
                        switch (found.text().charAt(0)) {
                            case '/' -> "unterminated comment";
                            case '$' -> "unterminated dollar quotation";
                            default -> "unterminated quotation";
                        });
        }
    }

    private void word(SqlToken found) {
        String word = found.name();
        if (word.equals("u") && sql.startsWith("&", found.end())) {
            throw error("Unicode escape");
        }
        add(Category.WORD, word, found);
    }

    private static SqlToken withoutUnicodeEscapes(SqlToken quotation) {
        if (Character.toLowerCase(quotation.text().charAt(0)) == 'u') {
            throw error("Unicode escape");
        }
        return quotation;
    }

    private void string(SqlToken found) {
        String text = found.text();
        char prefix = Character.toLowerCase(text.charAt(0));
        switch (prefix) {
            case '$' -> {
                int tagLength = text.indexOf('$', 1) + 1;
                add(Category.STRING, text.substring(tagLength, text.length() - tagLength), found);
            }
            case 'b', 'x' -> add(Category.BITS, prefix + unquoted(text, false), found);
            case 'n' -> {
                // PostgreSQL too reads this as the name of a type, followed by a plain string.
                add(Category.WORD, "n", found.start(), found.start() + 1);
                add(Category.STRING, unquoted(text, false), found.start() + 1, found.end());
            }
            default -> {
                if (prefix == '\'' && followsQuotedString()) {
                    throw error("string continuation");
                }
                add(Category.STRING, unquoted(text, prefix == 'e'), found);
            }
        }
    }

    private boolean followsQuotedString() {
        return end > 0 && sql.charAt(end - 1) == '\'';
    }

    private static String unquoted(String literal, boolean backslashEscapes) {
        int at = literal.indexOf('\'') + 1;
        if (!backslashEscapes && literal.indexOf('\'', at) == literal.length() - 1) {
            return literal.substring(at, literal.length() - 1);
        }
        StringBuilder text = new StringBuilder(literal.length());
        while (at < literal.length() - 1) {
            char c = literal.charAt(at++);
            if (c == '\'' && literal.charAt(at++) != '\'') {
                // The literal closes here, and goes on after a line break.
                throw error("string continuation");
            }
            text.append(c == '\\' && backslashEscapes ? escaped(literal.charAt(at++)) : c);
        }
        return text.toString();
    }

    private static char escaped(char c) {
        if (isDigit(c) || "xuUv".indexOf(c) >= 0) {
            throw error("numeric escape");
        }
        int known = "bfnrt".indexOf(c);
        return known < 0 ? c : "\b\f\n\r\t".charAt(known);
    }

    /** Refuses {@code 0xff} and {@code 1_000}, which only some versions of PostgreSQL read. */
    private static String decimal(String number) {
        int at = skipDigits(number, 0);
        if (number.startsWith(".", at)) {
            at = skipDigits(number, at + 1);
        }
        if (number.startsWith("e", at) || number.startsWith("E", at)) {
            int exponent = number.startsWith("+", at + 1) || number.startsWith("-", at + 1) ? at + 2 : at + 1;
            int afterExponent = skipDigits(number, exponent);
            at = afterExponent > exponent ? afterExponent : at;
        }
        if (at < number.length()) {
            throw error("junk after a number");
        }
        return number;
    }

    private void symbol(SqlToken found) {
        switch (found.text().charAt(0)) {
            case '(', ')', '[', ']', ',', ';', '.' -> add(Category.PUNCTUATION, found.text(), found);
            case '$' -> parameter(found);
            default -> operatorsAndColons(found);
        }
    }

    /** The scanner gives the dollar sign and the number of a parameter apart. */
    private void parameter(SqlToken dollar) {
        SqlToken number = scanner.next();
        if (number == null
                || number.start() != dollar.end()
                || !isDigit(number.text().charAt(0))) {
            throw error("unterminated dollar quotation");
        }
        if (skipDigits(number.text(), 0) < number.text().length()) {
            throw error("junk after a number");
        }
        add(Category.PARAMETER, number.text(), dollar.start(), number.end());
    }

    /** The scanner gives a run such as {@code <-} or {@code ::-} as one symbol, which may hold several tokens. */
    private void operatorsAndColons(SqlToken run) {
        for (int at = run.start(); at < run.end(); at = end) {
            if (sql.charAt(at) == ':') {
                String colons = sql.startsWith("::", at) ? "::" : ":";
                add(Category.PUNCTUATION, colons, at, at + colons.length());
            } else {
                String operator = run.text().substring(at - run.start(), operatorEnd(at, run.end()) - run.start());
                add(Category.OPERATOR, operator.equals("!=") ? "<>" : operator, at, at + operator.length());
            }
        }
    }

    private int operatorEnd(int start, int limit) {
        int at = start;
        boolean unusual = false;
        while (at < limit && OPERATOR_CHARACTERS.indexOf(sql.charAt(at)) >= 0) {
            unusual |= "+-*/<>=".indexOf(sql.charAt(at)) < 0;
            if (++at - start > MAX_OPERATOR_LENGTH) {
                throw error("operator too long");
            }
        }
        if (at == start) {
            throw error("unexpected character");
        }
        // "a<-1" is "a < -1": only an operator with an unusual character may end in a sign.
        while (!unusual && at - start > 1 && (sql.charAt(at - 1) == '+' || sql.charAt(at - 1) == '-')) {
            at--;
        }
        return at;
    }

    private void add(Category category, String text, SqlToken found) {
        add(category, text, found.start(), found.end());
    }

    private void add(Category category, String text, int start, int tokenEnd) {
        if (tokens.size() == MAX_TOKENS) {
            throw new QueryException(QueryException.TOO_COMPLEX, "statement has more than " + MAX_TOKENS + " tokens");
        }
        refuseVerticalTabBefore(start);
        tokens.add(new Token(category, text, start, tokenEnd));
        end = tokenEnd;
    }

    /** Only some versions of PostgreSQL take a vertical tab as white space. */
    private void refuseVerticalTabBefore(int start) {
        for (int at = end; at < start; at++) {
            if (sql.charAt(at) == VERTICAL_TAB) {
                throw error("unexpected character");
            }
        }
    }

    private static int skipDigits(String text, int from) {
        int at = from;
        while (at < text.length() && isDigit(text.charAt(at))) {
            at++;
        }
        return at;
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    private static QueryException error(String what) {
        return new QueryException(QueryException.SYNTAX_ERROR, "cannot read the statement: " + what);
    }
}
