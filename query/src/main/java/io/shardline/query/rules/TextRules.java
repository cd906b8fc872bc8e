package io.shardline.query.rules;

import io.shardline.query.rules.Decline.Reason;
import java.util.PrimitiveIterator;

/** Operations on text that do not depend on a locale. */
final class TextRules {
    private static final int MAX_PATTERN_LENGTH = 1000;

    private TextRules() {}

    static TranslatedExpr like(TranslatedExpr operand, TranslatedExpr patternValue) {
        TranslatedExpr text = ComparisonRules.equatable(operand.expect(SqlType.TEXT));
        String pattern = patternValue.expect(SqlType.TEXT).constant();
        Reason.LITERAL.unless(pattern.length() <= MAX_PATTERN_LENGTH, "a very long pattern");
        // DuckDB's LIKE has no default escape, and backtracks over underscores.
        if (pattern.indexOf('\\') < 0 && pattern.indexOf('_') < 0) {
            return TranslatedExpr.bool(text.sql() + " LIKE " + LiteralRules.string(pattern));
        }
        return TranslatedExpr.bool("regexp_full_match(" + text.sql() + ", '" + regex(pattern) + "')");
    }

    static TranslatedExpr concatenate(TranslatedExpr left, TranslatedExpr right) {
        TranslatedExpr first = left.expect(SqlType.TEXT);
        TranslatedExpr second = right.expect(SqlType.TEXT);
        return TranslatedExpr.of("(" + first.sql() + " || " + second.sql() + ")", SqlType.TEXT)
                .withCollation(first.collation().with(second.collation()));
    }

    static TranslatedExpr length(TranslatedExpr text) {
        return TranslatedExpr.of(
                "length(" + ComparisonRules.equatable(text.expect(SqlType.TEXT)).sql() + ")",
                SqlType.INT4,
                ValueRange.of(0, 1 << 30));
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
