package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import java.math.BigDecimal;
import java.math.MathContext;

/** Arithmetic, wherever the ranges of the operands prove that PostgreSQL would raise no error. */
final class Arithmetic {
    /** Far enough from the limit of a double to leave room for rounding. */
    static final Range SAFE_DOUBLES = Range.point(BigDecimal.TEN.pow(300)).symmetric();

    private Arithmetic() {}

    static Value apply(Value first, String operator, Value second, Scope scope) {
        Value left = first.type() == Type.UNKNOWN && second.type().isNumber() ? first.expect(second.type()) : first;
        Value right = second.type() == Type.UNKNOWN && first.type().isNumber() ? second.expect(first.type()) : second;
        Reason.TYPE.unless(
                left.type().isNumber() && right.type().isNumber(), "arithmetic on what is not a plain number");
        Type type = left.type().widest(right.type());
        if (type.isFloat()) {
            Reason.TYPE.unless(
                    !operator.equals("%") && (left.type() != Type.FLOAT4 || right.type() != Type.FLOAT4),
                    "arithmetic in single precision");
            return doubles(Casts.toDouble(left), operator, Casts.toDouble(right), scope);
        }
        return type.isInteger() ? integers(left, operator, right, type) : numerics(left, operator, right);
    }

    static Value negate(Value operand) {
        // DuckDB would turn "-a < b" into "a > -b", which does not hold for NaN.
        String sql = operand.type().isFloat()
                ? operand.withSql(operand.sql() + " * -1").as(operand.duckDbType())
                : "(- " + widened(operand) + ")";
        return signed(sql, operand, operand.range().negate());
    }

    static Value abs(Value operand) {
        return signed(
                "abs(" + widened(operand) + ")",
                operand,
                new Range(BigDecimal.ZERO, operand.range().magnitude()));
    }

    /** floor and ceil. Of an integer they give a double. */
    static Value toWhole(String function, Value operand) {
        Range range = operand.range().plus(Range.of(-1, 1));
        if (operand.type() == Type.NUMERIC) {
            int digits = range.digits();
            return Value.numeric(
                    operand.withSql(function + "(" + operand.asDecimal(digits + operand.scale(), operand.scale()) + ")")
                            .asDecimal(digits, 0),
                    digits,
                    0,
                    range);
        }
        return Value.of(function + "(" + Casts.toDouble(operand).sql() + ")", Type.FLOAT8, range);
    }

    private static String widened(Value operand) {
        return operand.type().isInteger() ? operand.as("BIGINT") : operand.sql();
    }

    private static Value signed(String sql, Value operand, Range range) {
        Reason.TYPE.unless(operand.type().isNumber(), "the sign of what is not a plain number");
        Reason.RANGE.unless(
                !operand.type().isInteger() || range.isWithin(operand.type().capacity()), "possible overflow");
        return operand.withSql(sql).withRange(range);
    }

    private static Value integers(Value left, String operator, Value right, Type type) {
        Range range = range(left, operator, right);
        Reason.RANGE.unless(range.isWithin(type.capacity()), "possible overflow");
        return Value.of(inBigints(left, operator, right), type, range);
    }

    private static String inBigints(Value left, String operator, Value right) {
        return "(" + left.as("BIGINT") + " " + (operator.equals("/") ? "//" : operator) + " " + right.as("BIGINT")
                + ")";
    }

    private static Value numerics(Value left, String operator, Value right) {
        Reason.TYPE.unless(!operator.equals("/") && !operator.equals("%"), "division of numerics, whose scale varies");
        Range range = range(left, operator, right);
        boolean product = operator.equals("*");
        int scale = product ? left.scale() + right.scale() : Math.max(left.scale(), right.scale());
        int precision = range.hull(left.range()).hull(right.range()).digits() + scale;
        if (scale == 0 && precision <= 18) {
            return Value.numeric(inBigints(left, operator, right), 19, 0, range);
        }
        String sql = left.asDecimal(precision, product ? left.scale() : scale) + " " + operator + " "
                + right.asDecimal(precision, product ? right.scale() : scale);
        return Value.numeric(left.withSql("(" + sql + ")").asDecimal(precision, scale), precision, scale, range);
    }

    private static Value doubles(Value left, String operator, Value right, Scope scope) {
        Reason.RANGE.unless(left.range().hull(right.range()).isWithin(SAFE_DOUBLES), "floats that may not be finite");
        Range range =
                operator.equals("/") ? left.range().times(reciprocal(right.range())) : range(left, operator, right);
        // The bounds are exact, but each operation rounds.
        BigDecimal slack =
                range.magnitude().movePointLeft(12).round(MathContext.DECIMAL32).add(new BigDecimal("1e-300"));
        range = range.plus(Range.point(slack).symmetric());
        Reason.RANGE.unless(range.isWithin(SAFE_DOUBLES), "possible overflow");
        String sql = "(" + left.sql() + " " + operator + " " + right.sql() + ")";
        Range fractions = new Range(new BigDecimal("-0.9"), new BigDecimal("0.9"));
        if (operator.equals("/")
                || (operator.equals("*")
                        && left.range().overlaps(fractions)
                        && right.range().overlaps(fractions))) {
            // PostgreSQL raises an error on underflow, and no bounds can rule out a tiny operand.
            sql = scope.guard(sql + " = 0 AND " + left.sql() + " <> 0 AND " + right.sql() + " <> 0", sql);
        }
        return Value.of(sql, Type.FLOAT8, range);
    }

    private static Range reciprocal(Range divisor) {
        Reason.RANGE.unless(!divisor.includes(0), "possible division by zero");
        return new Range(
                BigDecimal.ONE.divide(divisor.max(), MathContext.DECIMAL128),
                BigDecimal.ONE.divide(divisor.min(), MathContext.DECIMAL128));
    }

    private static Range range(Value left, String operator, Value right) {
        return switch (operator) {
            case "+" -> left.range().plus(right.range());
            case "-" -> left.range().plus(right.range().negate());
            case "*" -> left.range().times(right.range());
            default -> quotient(left.range(), operator, right.range());
        };
    }

    /** Integer division and its remainder both stay between zero and the dividend, or its negation. */
    private static Range quotient(Range dividend, String operator, Range divisor) {
        Reason.RANGE.unless(!divisor.includes(0), "possible division by zero");
        Range toZero = (divisor.min().signum() > 0 ? dividend : dividend.symmetric()).hull(Range.of(0, 0));
        Reason.RANGE.unless(toZero.isWithin(Type.INT8.capacity()), "possible overflow");
        return operator.equals("%") ? toZero.intersect(divisor.symmetric()) : toZero;
    }
}
