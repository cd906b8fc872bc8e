package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;

/** Equality and order. Both systems put NaN above all numbers, and take -0 for 0. */
final class Comparisons {
    private Comparisons() {}

    /** Two operands, converted so that DuckDB compares them as PostgreSQL would. */
    record Operands(String left, String right) {}

    static Value compare(Value left, String operator, Value right, Scope scope) {
        Operands operands = operands(left, operator, right, scope);
        return Value.bool(operands.left() + " " + operator + " " + operands.right());
    }

    static Operands operands(Value first, String operator, Value second, Scope scope) {
        Value left = equatable(beside(first, second, scope));
        Value right = equatable(beside(second, left, scope));
        if (left.type().isNumber() && right.type().isNumber()) {
            return numbers(left, right);
        }
        Reason.TYPE.unless(left.type() == right.type(), "comparing " + left.type() + " with " + right.type());
        if (operator.matches("[<>]=?")) {
            sortable(left.withCollation(left.collation().with(right.collation())), scope);
        }
        return new Operands(left.sql(), right.sql());
    }

    static Value equatable(Value value) {
        Reason.TYPE.unless(
                value.type() != Type.OPAQUE && value.type() != Type.JSONB, "comparing values that are kept as text");
        Reason.COLLATION.unless(value.collation() != Collation.NONDETERMINISTIC, "a nondeterministic collation");
        return value;
    }

    static Value sortable(Value value, Scope scope) {
        boolean text = equatable(value).type() == Type.TEXT || value.type() == Type.UNKNOWN;
        Reason.COLLATION.unless(!text || scope.isBytewise(value.collation()), "ordering text by a language's rules");
        return value;
    }

    /** The operand in the type that its neighbour gives it. */
    private static Value beside(Value operand, Value neighbour, Scope scope) {
        Type type = operand.type();
        Type other = neighbour.type();
        if (type == Type.UNKNOWN) {
            return operand.expect(other == Type.UNKNOWN ? Type.TEXT : other);
        }
        boolean narrower = type.isDateOrTimestamp() && other.isDateOrTimestamp() && type.compareTo(other) < 0;
        return narrower ? Times.convert(operand, other, scope.zone()) : operand;
    }

    private static Operands numbers(Value left, Value right) {
        if (left.type().isFloat() || right.type().isFloat()) {
            // Even a real beside a numeric constant is compared in double precision.
            return left.type() == right.type()
                    ? new Operands(left.sql(), right.sql())
                    : new Operands(
                            Casts.toDouble(left).sql(), Casts.toDouble(right).sql());
        }
        if (left.type().isInteger() && right.type().isInteger()) {
            return new Operands(left.sql(), right.sql());
        }
        int scale = Math.max(left.scale(), right.scale());
        int precision = Math.max(digits(left), digits(right)) + scale;
        return new Operands(left.asDecimal(precision, scale), right.asDecimal(precision, scale));
    }

    /** A constant asks for no more than it needs, so that a column keeps its type and DuckDB can use its statistics. */
    private static int digits(Value number) {
        return number.literal() != null ? number.range().digits() : number.precision() - number.scale();
    }
}
