package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import java.util.PrimitiveIterator;

/** Operations on text that do not depend on a locale. */
final class Texts {
    private static final int MAX_PATTERN_LENGTH = 1000;

    private Texts() {}

    static Value like(Value operand, Value patternValue) {
        Value text = Comparisons.equatable(operand.expect(Type.TEXT));
        String pattern = patternValue.expect(Type.TEXT).constant();
        Reason.LITERAL.unless(pattern.length() <= MAX_PATTERN_LENGTH, "a very long pattern");
        // DuckDB's LIKE has no default escape, and backtracks over underscores.
        if (pattern.indexOf('\\') < 0 && pattern.indexOf('_') < 0) {
            return Value.bool(text.sql() + " LIKE " + Literals.string(pattern));
        }
        return Value.bool("regexp_full_match(" + text.sql() + ", '" + regex(pattern) + "')");
    }

    static Value concatenate(Value left, Value right) {
        Value first = left.expect(Type.TEXT);
        Value second = right.expect(Type.TEXT);
        return Value.of("(" + first.sql() + " || " + second.sql() + ")", Type.TEXT)
                .withCollation(first.collation().with(second.collation()));
    }

    static Value length(Value text) {
        return Value.of(
                "length(" + Comparisons.equatable(text.expect(Type.TEXT)).sql() + ")", Type.INT4, Range.of(0, 1 << 30));
    }

    private static String regex(String pattern) {
        StringBuilder regex = new StringBuilder("(?s)");
        for (PrimitiveIterator.OfInt rest = pattern.codePoints().iterator(); rest.hasNext(); ) {
            int c = rest.nextInt();
            if (c == '%' || c == '_') {
                regex.append(c == '%' ? ".*" : ".");
            } else {
                Reason.LITERAL.unless(c != '\\' || rest.hasNext(), "a pattern that ends in its escape character");
                regex.append("\\x{")
                        .append(Integer.toHexString(c == '\\' ? rest.nextInt() : c))
                        .append('}');
            }
        }
        return regex.toString();
    }
}
