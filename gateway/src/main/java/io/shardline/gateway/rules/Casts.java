package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Conversions between types, written or implied. */
final class Casts {
    private static final Pattern NUMERIC_MODIFIER = Pattern.compile("numeric\\((\\d{1,2}),(\\d{1,2})\\)");
    private static final Pattern LENGTH_MODIFIER =
            Pattern.compile("(?:character varying|timestamp)\\((\\d{1,8})\\)[a-z ]*");

    /** A decimal of no more digits is the quotient of two exact doubles, which DuckDB rounds correctly. */
    private static final int EXACT_DIGITS = 15;

    private Casts() {}

    static Value cast(Value value, String typeName, Scope scope) {
        Type target = Type.named(typeName);
        Type source = value.type();
        if (typeName.equals("interval") && source == Type.UNKNOWN) {
            return value.expect(Type.OPAQUE);
        }
        Reason.TYPE.unless(target != Type.OPAQUE, "a cast to " + typeName);
        if (typeName.contains("(")) {
            return withModifier(value, typeName);
        }
        if (source == Type.UNKNOWN) {
            return value.expect(target);
        }
        if (source == target) {
            return value;
        }
        if (source.isNumber() && target.isNumber()) {
            return source.isExact() && target.isInteger() ? toInteger(value, target) : widen(value, target);
        }
        if (source.isDateOrTimestamp() && target.isDateOrTimestamp()) {
            return Times.convert(value, target, scope.zone());
        }
        if (source.isInteger() && target == Type.TEXT) {
            return Value.of(value.as("VARCHAR"), target);
        }
        if (source == Type.BOOLEAN && target == Type.INT4) {
            return Value.of(value.as("INTEGER"), target, Range.of(0, 1));
        }
        Reason.TYPE.unless(source == Type.TEXT || source == Type.JSONB, "a cast from " + source + " to " + target);
        return fromText(value, target, scope);
    }

    /** A number in a type that is at least as wide. */
    static Value widen(Value value, Type target) {
        if (value.type() == target) {
            return value;
        }
        if (value.isNull()) {
            return Value.nullOf(target);
        }
        if (value.literal() != null && value.type().isExact() && target.isFloat()) {
            return Literals.read(value.range().min().toPlainString(), target);
        }
        Reason.TYPE.unless(value.type().widest(target) == target && target != Type.FLOAT4, "a cast that may round");
        if (target == Type.NUMERIC) {
            return Value.numeric(value.asDecimal(value.precision(), 0), value.precision(), 0, value.range());
        }
        return target == Type.FLOAT8 ? toDouble(value) : toInteger(value, target);
    }

    static Value toDouble(Value value) {
        Reason.TYPE.unless(value.type().isNumber(), "a value that is not a plain number");
        if (value.type() == Type.FLOAT8
                || (value.literal() != null && value.type().isExact())) {
            return widen(value, Type.FLOAT8);
        }
        if (value.type() == Type.NUMERIC) {
            int digits = value.range().digits() + value.scale();
            Reason.RANGE.unless(digits <= EXACT_DIGITS, "a numeric too long to convert to a float");
            return Value.of(
                    "CAST(" + value.asDecimal(digits, value.scale()) + " AS DOUBLE)", Type.FLOAT8, value.range());
        }
        return Value.of(value.as("DOUBLE"), Type.FLOAT8, value.range());
    }

    /** Both systems round halves away from zero. */
    private static Value toInteger(Value value, Type target) {
        Range range = new Range(
                value.range().min().setScale(0, RoundingMode.HALF_UP),
                value.range().max().setScale(0, RoundingMode.HALF_UP));
        Reason.RANGE.unless(range.isWithin(target.capacity()), "possible overflow");
        return value.literal() != null
                ? Literals.read(range.min().toPlainString(), target)
                : Value.of(value.as(target.inDuckDb), target, range);
    }

    /** postgres_fdw labels constants and parameters with their modifier. */
    private static Value withModifier(Value value, String typeName) {
        Matcher length = LENGTH_MODIFIER.matcher(typeName);
        if (length.matches() && value.type() == Type.UNKNOWN) {
            Type type = Type.named(typeName);
            String limited =
                    type == Type.TEXT ? value.constant() : value.constant().replaceFirst("^[^.]*\\.?(\\d*).*", "$1");
            Reason.TYPE.unless(limited.length() <= Integer.parseInt(length.group(1)), "a cast that may cut or round");
            return value.expect(type);
        }
        Matcher modifier = NUMERIC_MODIFIER.matcher(typeName);
        Reason.TYPE.unless(
                modifier.matches() && (value.type().isExact() || value.type() == Type.UNKNOWN),
                "a cast to " + typeName);
        BigDecimal number = Literals.read(value.constant(), Type.NUMERIC)
                .range()
                .min()
                .setScale(Integer.parseInt(modifier.group(2)), RoundingMode.HALF_UP);
        Reason.RANGE.unless(number.precision() <= Integer.parseInt(modifier.group(1)), "overflow");
        return Literals.numeric(number);
    }

    /** Only the plainest spellings are read here. A row with any other sends the query to PostgreSQL. */
    private static Value fromText(Value text, Type target, Scope scope) {
        int digits = target.isInteger() ? target.capacity().digits() - 1 : 18;
        Range range = Range.point(BigDecimal.TEN.pow(digits)).symmetric();
        String pattern = switch (target) {
            case INT2, INT4, INT8, NUMERIC -> "-?[0-9]{1," + digits + "}";
            case FLOAT8 -> "-?[0-9]{1,18}([.][0-9]{1,18})?";
            case BOOLEAN -> "true|false";
            default -> throw Reason.TYPE.because("a cast from text to " + target);
        };
        String sql =
                scope.guard("NOT regexp_full_match(" + text.sql() + ", '" + pattern + "')", text.as(target.inDuckDb));
        return target == Type.NUMERIC ? Value.numeric(sql, 19, 0, range) : Value.of(sql, target, range);
    }
}
