package io.shardline.gateway.rules;

import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Expr.Kind;
import java.math.BigDecimal;
import java.util.List;

/** The values of one column that a condition can let through: the basis for skipping files and partitions. */
public final class Bounds {
    private static final Range NOTHING = new Range(Range.ANY.max(), Range.ANY.min());

    private final String column;
    private final Type type;
    private final Translator constants = new Translator(new Scope(
            name -> {
                throw Decline.Reason.CONSTRUCT.because("a column");
            },
            0,
            (from, to) -> {
                throw Decline.Reason.CONSTRUCT.because("a time zone");
            },
            Collation.DETERMINISTIC));

    private Bounds(String column, Type type) {
        this.column = column;
        this.type = type;
    }

    public static Range of(Expr condition, String column, Type type) {
        return type.isExact() || type.isDateOrTimestamp() ? new Bounds(column, type).allowedBy(condition) : Range.ANY;
    }

    private Range allowedBy(Expr condition) {
        try {
            return switch (condition.kind()) {
                case AND -> condition.args().stream().map(this::allowedBy).reduce(Range.ANY, Range::intersect);
                case OR -> condition.args().stream().map(this::allowedBy).reduce(NOTHING, Range::hull);
                case OPERATOR -> condition.args().size() == 2 ? comparison(condition) : Range.ANY;
                case IN ->
                    isColumn(condition.arg(0))
                            ? anyOf(
                                    "=",
                                    constants.values(condition
                                            .args()
                                            .subList(1, condition.args().size())))
                            : Range.ANY;
                case ANY ->
                    isColumn(condition.arg(0))
                            ? anyOf(
                                    condition.text(),
                                    Memberships.elements(condition.arg(1), type, constants)
                                            .orElse(List.of()))
                            : Range.ANY;
                default -> Range.ANY;
            };
        } catch (Decline e) {
            return Range.ANY;
        }
    }

    private Range comparison(Expr node) {
        if (isColumn(node.arg(0))) {
            return allowedBy(node.text(), constants.value(node.arg(1)));
        }
        String mirrored = node.text().startsWith("<")
                ? node.text().replace('<', '>')
                : node.text().replace('>', '<');
        return isColumn(node.arg(1)) ? allowedBy(mirrored, constants.value(node.arg(0))) : Range.ANY;
    }

    private Range anyOf(String operator, List<Value> candidates) {
        List<Range> ranges = candidates.stream()
                .map(candidate -> allowedBy(operator, candidate))
                .toList();
        // One float in a list has them all compared as floats.
        return candidates.stream().anyMatch(candidate -> candidate.type().isFloat())
                ? Range.ANY
                : ranges.stream().reduce(NOTHING, Range::hull);
    }

    private Range allowedBy(String operator, Value operand) {
        Value constant = operand.type() == Type.UNKNOWN ? operand.expect(type) : operand;
        if (constant.literal() == null) {
            return Range.ANY;
        }
        boolean alike = constant.type() == type || (constant.type().isExact() && type.isExact());
        Range at = alike ? constant.range() : nearby(constant);
        BigDecimal step =
                alike && type != Type.NUMERIC && constant.type() != Type.NUMERIC ? BigDecimal.ONE : BigDecimal.ZERO;
        return switch (operator) {
            case "=" -> at;
            case "<=" -> new Range(Range.ANY.min(), at.max());
            case ">=" -> new Range(at.min(), Range.ANY.max());
            case "<" -> new Range(Range.ANY.min(), at.max().subtract(step));
            case ">" -> new Range(at.min().add(step), Range.ANY.max());
            default -> Range.ANY;
        };
    }

    /** Where a time of another type lies in the column's own, whatever the time zone. */
    private Range nearby(Value time) {
        if (!type.isDateOrTimestamp() || !time.type().isDateOrTimestamp()) {
            return Range.ANY;
        }
        long micros = time.range().min().longValue() * (time.type() == Type.DATE ? Literals.DAY : 1);
        long unit = type == Type.DATE ? Literals.DAY : 1;
        return Range.of((micros - 8 * Literals.DAY) / unit, (micros + 8 * Literals.DAY) / unit);
    }

    private boolean isColumn(Expr node) {
        return node.is(Kind.COLUMN, column);
    }
}
