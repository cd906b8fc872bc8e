package io.shardline.query.rules;

import io.shardline.query.rules.Decline.Reason;

/** Equality and order. Both systems put NaN above all numbers, and take -0 for 0. */
final class ComparisonRules {
    private ComparisonRules() {}

    /** Two operands, converted so that DuckDB compares them as PostgreSQL would. */
    record Operands(String left, String right) {}

    static TranslatedExpr compare(TranslatedExpr left, String operator, TranslatedExpr right, TranslationScope scope) {
        Operands operands = operands(left, operator, right, scope);
        return TranslatedExpr.bool(operands.left() + " " + operator + " " + operands.right());
    }

    static Operands operands(TranslatedExpr first, String operator, TranslatedExpr second, TranslationScope scope) {
        TranslatedExpr left = equatable(beside(first.byValue(), second.byValue(), scope));
        TranslatedExpr right = equatable(beside(second.byValue(), left, scope));
        if (left.type().isNumber() && right.type().isNumber()) {
            return numbers(left, right);
        }
        Reason.TYPE.unless(left.type() == right.type(), "comparing " + left.type() + " with " + right.type());
        if (operator.matches("[<>]=?")) {
            sortable(left.withCollation(left.collation().with(right.collation())), scope);
        }
        return new Operands(left.sql(), right.sql());
    }

    static TranslatedExpr equatable(TranslatedExpr value) {
        Reason.TYPE.unless(
                value.type() != SqlType.OPAQUE && value.type() != SqlType.JSONB,
                "comparing values that are kept as text");
        Reason.COLLATION.unless(value.collation() != Collation.NONDETERMINISTIC, "a nondeterministic collation");
        return value;
    }

    static TranslatedExpr sortable(TranslatedExpr value, TranslationScope scope) {
        boolean text = equatable(value).type() == SqlType.TEXT || value.type() == SqlType.UNKNOWN;
        Reason.COLLATION.unless(!text || scope.isBytewise(value.collation()), "ordering text by a language's rules");
        return value;
    }

    /** The operand in the type that its neighbour gives it. */
    private static TranslatedExpr beside(TranslatedExpr operand, TranslatedExpr neighbour, TranslationScope scope) {
        SqlType type = operand.type();
        SqlType other = neighbour.type();
        if (type == SqlType.UNKNOWN) {
            return operand.expect(other == SqlType.UNKNOWN ? SqlType.TEXT : other);
        }
        boolean narrower = type.isDateOrTimestamp() && other.isDateOrTimestamp() && type.compareTo(other) < 0;
        return narrower ? TimeRules.convert(operand, other, scope.zone()) : operand;
    }

    private static Operands numbers(TranslatedExpr left, TranslatedExpr right) {
        if (left.type().isFloat() || right.type().isFloat()) {
            // Even a real beside a numeric constant is compared in double precision.
            return left.type() == right.type()
                    ? new Operands(left.sql(), right.sql())
                    : new Operands(
                            CastRules.toDouble(left).sql(),
                            CastRules.toDouble(right).sql());
        }
        if (left.type().isInteger() && right.type().isInteger()) {
            return new Operands(left.sql(), right.sql());
        }
        int scale = Math.max(left.scale(), right.scale());
        int precision = Math.max(digits(left), digits(right)) + scale;
        return new Operands(left.asDecimal(precision, scale), right.asDecimal(precision, scale));
    }

    /**
     * A constant counts only the digits that it has, so that a column keeps its type and DuckDB can use its statistics.
     */
    private static int digits(TranslatedExpr number) {
        return number.literal() != null ? number.range().digits() : number.precision() - number.scale();
    }
}
