package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Expr.Kind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;

/** The common aggregates. Sums of floats may differ in their last digits, as they do between two plans of PostgreSQL. */
public final class Aggregates {
    /** The name of {@link #divide} in DuckDB. */
    public static final String DIVIDE_FUNCTION = "numeric_divide";

    /** Squares of these, and their sums, are far from overflow. */
    private static final Range MODEST_DOUBLES =
            Range.point(BigDecimal.TEN.pow(100)).symmetric();

    private Aggregates() {}

    public static Value translate(Expr call, Translator translator) {
        List<Expr> arguments = call.arguments();
        Reason.FUNCTION.unless(
                arguments.size() == 1
                        && !call.clause(Kind.ORDER).isPresent()
                        && !call.clause(Kind.WITHIN).isPresent(),
                "aggregate " + call.text());
        Expr filter = call.clause(Kind.FILTER);
        Range counts = Range.of(0, translator.scope().rows());
        if (call.text().equals("count") && arguments.get(0).equals(Expr.of(Kind.STAR, ""))) {
            return Value.of(
                    filter.isPresent()
                            ? "count(CASE WHEN " + translator.condition(filter.arg(0)) + " THEN TRUE END)"
                            : "count(*)",
                    Type.INT8,
                    counts);
        }
        boolean distinct = call.clause(Kind.DISTINCT).isPresent();
        Value value = distinct ? translator.groupKey(arguments.get(0)) : translator.value(arguments.get(0));
        String filtered = filter.isPresent() ? " FILTER (WHERE " + translator.condition(filter.arg(0)) + ")" : "";
        String input = "(" + (distinct ? "DISTINCT " : "") + value.sql() + ")" + filtered;
        Type type = value.type();
        return switch (call.text()) {
            case "count" -> Value.of("count" + input, Type.INT8, counts);
            case "min", "max" -> {
                Reason.TYPE.unless(
                        type.isNumber() || type.isDateOrTimestamp() || type == Type.TEXT || type == Type.TIME,
                        call.text() + " of " + type);
                yield Comparisons.sortable(value, translator.scope()).withSql(call.text() + input);
            }
            case "bool_and", "every" -> value.expect(Type.BOOLEAN).withSql("bool_and" + input);
            case "bool_or" -> value.expect(Type.BOOLEAN).withSql("bool_or" + input);
            case "sum" ->
                type == Type.FLOAT8 ? sumOfDoubles(value, input, filtered, counts) : sum(value, input, counts);
            case "avg" ->
                type.isFloat()
                        ? ofFloats("avg", value, input)
                        : Value.of(
                                DIVIDE_FUNCTION + "("
                                        + sum(value, input, counts).as("VARCHAR") + ", count" + input + ")",
                                Type.OPAQUE);
            case "var_pop" -> ofFloats("var_pop", value, input);
            default -> throw Reason.FUNCTION.because("aggregate " + call.text());
        };
    }

    private static Value sum(Value value, String input, Range counts) {
        Range range = value.range().times(counts);
        Reason.TYPE.unless(value.type().isExact(), "a sum of " + value.type());
        Value sum = value.withSql("sum" + input);
        if (value.type() == Type.INT2 || value.type() == Type.INT4) {
            Reason.RANGE.unless(range.isWithin(Type.INT8.capacity()), "possible overflow");
            return Value.of(sum.as("BIGINT"), Type.INT8, range);
        }
        int precision = range.digits() + value.scale();
        return Value.numeric(sum.asDecimal(precision, value.scale()), precision, value.scale(), range);
    }

    private static Value sumOfDoubles(Value value, String input, String filtered, Range counts) {
        Range range = value.range().times(counts);
        Reason.RANGE.unless(range.isWithin(Arithmetic.SAFE_DOUBLES), "floats that may not be finite");
        // DuckDB starts from 0 and PostgreSQL from the first value, which shows when all of them are -0.
        String sql = value.range().includes(0)
                ? "(CASE WHEN bool_and(signbit(%s))%s THEN abs(sum%3$s) * -1 ELSE sum%3$s END)"
                        .formatted(value.sql(), filtered, input)
                : "sum" + input;
        return Value.of(sql, Type.FLOAT8, range.plus(range).symmetric());
    }

    private static Value ofFloats(String function, Value value, String input) {
        Reason.RANGE.unless(
                value.type().isFloat() && value.range().isWithin(MODEST_DOUBLES),
                function + " of what may not be a modest float");
        return Value.of(function + input, Type.FLOAT8);
    }

    /** A sum over a count, with the scale that PostgreSQL's division of numerics chooses: 16 significant digits or more. */
    public static String divide(String sumText, long count) {
        BigDecimal sum = new BigDecimal(sumText);
        BigDecimal divisor = BigDecimal.valueOf(count);
        int weight = weight(sum) - weight(divisor) - (leadingDigit(sum).compareTo(leadingDigit(divisor)) <= 0 ? 1 : 0);
        return sum.divide(divisor, Math.max(16 - weight * 4, sum.scale()), RoundingMode.HALF_UP)
                .toPlainString();
    }

    /** PostgreSQL counts in digits of base 10,000. */
    private static int weight(BigDecimal number) {
        return number.signum() == 0 ? 0 : Math.floorDiv(number.precision() - number.scale() - 1, 4);
    }

    private static BigInteger leadingDigit(BigDecimal number) {
        return number.abs().movePointLeft(4 * weight(number)).toBigInteger();
    }
}
