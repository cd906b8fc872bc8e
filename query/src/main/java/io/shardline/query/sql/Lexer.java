package io.shardline.query.sql;

import io.shardline.query.sql.Token.Category;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;

/** Splits SQL as PostgreSQL does with {@code standard_conforming_strings} on, or refuses it. It never guesses. */
public final class Lexer {
    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`?";
    private static final int MAX_TOKENS = 1_000_000;
    private static final int MAX_OPERATOR_LENGTH = 63;

    private final String sql;
    private int at;

    private Lexer(String sql) {
        this.sql = sql;
    }

    /** The tokens of the text; the last one is the END. */
    public static List<Token> tokens(String sql) {
        if (sql.indexOf('\0') >= 0) {
            throw error("zero byte");
        }
        Lexer lexer = new Lexer(sql);
        List<Token> tokens = new ArrayList<>();
        while (tokens.size() < MAX_TOKENS) {
            Token token = lexer.next();
            tokens.add(token);
            if (token.category() == Category.END) {
                return tokens;
            }
        }
        throw new QueryException(QueryException.TOO_COMPLEX, "statement has more than " + MAX_TOKENS + " tokens");
    }

    private Token next() {
        skipBlanks();
        int start = at;
        char c = peek(0);
        if (at >= sql.length()) {
            return token(Category.END, "", start);
        }
        if (c == '\'') {
            return token(Category.STRING, quoted('\'', false), start);
        }
        if (c == '"') {
            return token(Category.QUOTED, quoted('"', false), start);
        }
        if (isDigit(c) || (c == '.' && isDigit(peek(1)))) {
            return token(Category.NUMBER, number(), start);
        }
        if (c == '$') {
            return dollar(start);
        }
        if (isLetter(c)) {
            return word(start);
        }
        if (OPERATOR_CHARACTERS.indexOf(c) >= 0) {
            return token(Category.OPERATOR, operator(), start);
        }
        if ("()[],;.:".indexOf(c) < 0) {
            throw error("unexpected character");
        }
        at += c == ':' && peek(1) == ':' ? 2 : 1;
        return token(Category.PUNCTUATION, sql.substring(start, at), start);
    }

    private void skipBlanks() {
        while (true) {
            take(c -> " \t\n\r\f".indexOf(c) >= 0);
            if (sql.startsWith("--", at)) {
                take(c -> c != '\n' && c != '\r');
            } else if (sql.startsWith("/*", at)) {
                skipComment();
            } else {
                return;
            }
        }
    }

    private void skipComment() {
        int depth = 0;
        do {
            if (at >= sql.length()) {
                throw error("unterminated comment");
            }
            int step = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
            depth += step;
            at += step == 0 ? 1 : 2;
        } while (depth > 0);
    }

    private Token word(int start) {
        char[] letters = take(c -> isLetter(c) || isDigit(c) || c == '$').toCharArray();
        for (int i = 0; i < letters.length; i++) {
            // PostgreSQL folds ASCII only.
            if (letters[i] >= 'A' && letters[i] <= 'Z') {
                letters[i] = Character.toLowerCase(letters[i]);
            }
        }
        String word = new String(letters);
        if (word.equals("u") && peek(0) == '&') {
            throw error("Unicode escape");
        }
        if (peek(0) == '\'' && word.equals("e")) {
            return token(Category.STRING, quoted('\'', true), start);
        }
        if (peek(0) == '\'' && (word.equals("b") || word.equals("x"))) {
            return token(Category.BITS, word + quoted('\'', false), start);
        }
        return token(Category.WORD, word, start);
    }

    private String quoted(char quote, boolean escapes) {
        StringBuilder text = new StringBuilder();
        at++;
        while (at < sql.length()) {
            char c = sql.charAt(at++);
            if (c == quote && peek(0) != quote) {
                refuseContinuation(quote);
                return text.toString();
            }
            if (c == quote) {
                at++;
            } else if (c == '\\' && escapes) {
                c = escaped(peek(0));
                at++;
            }
            text.append(c);
        }
        throw error("unterminated quotation");
    }

    /** A literal that goes on after a line break keeps its escape rules, so it cannot be read as a second one. */
    private void refuseContinuation(char quote) {
        int end = at;
        skipBlanks();
        if (quote == '\'' && peek(0) == quote) {
            throw error("string continuation");
        }
        at = end;
    }

    private static char escaped(char c) {
        if (isDigit(c) || "xuUv".indexOf(c) >= 0) {
            throw error("numeric escape");
        }
        int known = "bfnrt".indexOf(c);
        return known < 0 ? c : "\b\f\n\r\t".charAt(known);
    }

    private String number() {
        int start = at;
        take(Lexer::isDigit);
        if (peek(0) == '.') {
            at++;
            take(Lexer::isDigit);
        }
        int sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
        if ((peek(0) == 'e' || peek(0) == 'E') && isDigit(peek(1 + sign))) {
            at += 1 + sign;
            take(Lexer::isDigit);
        }
        if (isLetter(peek(0))) {
            throw error("junk after a number");
        }
        return sql.substring(start, at);
    }

    private Token dollar(int start) {
        at++;
        if (isDigit(peek(0))) {
            return token(Category.PARAMETER, take(Lexer::isDigit), start);
        }
        String tag = "$" + take(c -> isLetter(c) || isDigit(c)) + "$";
        int end = peek(0) == '$' ? sql.indexOf(tag, at + 1) : -1;
        if (end < 0) {
            throw error("unterminated dollar quotation");
        }
        String text = sql.substring(at + 1, end);
        at = end + tag.length();
        return token(Category.STRING, text, start);
    }

    private String operator() {
        int start = at;
        while (OPERATOR_CHARACTERS.indexOf(peek(0)) >= 0 && !sql.startsWith("--", at) && !sql.startsWith("/*", at)) {
            if (++at - start > MAX_OPERATOR_LENGTH) {
                throw error("operator too long");
            }
        }
        // "a<-1" is "a < -1": only an operator with an unusual character may end in a sign.
        if (sql.substring(start, at).chars().allMatch(c -> "+-*/<>=".indexOf(c) >= 0)) {
            while (at - start > 1 && (peek(-1) == '+' || peek(-1) == '-')) {
                at--;
            }
        }
        String operator = sql.substring(start, at);
        return operator.equals("!=") ? "<>" : operator;
    }

    private String take(IntPredicate wanted) {
        int start = at;
        while (at < sql.length() && wanted.test(sql.charAt(at))) {
            at++;
        }
        return sql.substring(start, at);
    }

    private char peek(int ahead) {
        return at + ahead < sql.length() ? sql.charAt(at + ahead) : '\0';
    }

    private Token token(Category category, String text, int start) {
        return new Token(category, text, start, at);
    }

    private static boolean isDigit(int c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isLetter(int c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    private static QueryException error(String what) {
        return new QueryException(QueryException.SYNTAX_ERROR, "cannot read the statement: " + what);
    }
}
