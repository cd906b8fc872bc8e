package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import io.shardline.gateway.sql.Expr;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/** Hands each node of an expression to the rule for it. What no rule accepts is a {@link Decline}. */
public final class Translator {
    /** Well below the depth at which DuckDB refuses an expression. */
    private static final int MAX_DEPTH = 60;

    private final Scope scope;
    private final Function<Expr, Optional<Value>> known;
    private int depth;

    public Translator(Scope scope) {
        this(scope, node -> Optional.empty());
    }

    /** @param known asked first about every node: above a GROUP BY, it knows the keys and the aggregates */
    public Translator(Scope scope, Function<Expr, Optional<Value>> known) {
        this.scope = scope;
        this.known = known;
    }

    public Value value(Expr node) {
        try {
            Reason.CONSTRUCT.unless(++depth <= MAX_DEPTH, "a deeply nested expression");
            return known.apply(node).orElseGet(() -> byRule(node));
        } finally {
            depth--;
        }
    }

    public String condition(Expr node) {
        return node.isPresent() ? value(node).expect(Type.BOOLEAN).sql() : "TRUE";
    }

    /** A value that rows may be grouped by. */
    public Value groupKey(Expr node) {
        Value key = value(node);
        return Comparisons.equatable(key.type() == Type.UNKNOWN ? key.expect(Type.TEXT) : key);
    }

    public String sortKey(Expr key, String direction) {
        Reason.CONSTRUCT.unless(!direction.startsWith("USING"), "ORDER BY with USING");
        Value value = Comparisons.sortable(value(key), scope);
        Reason.CONSTRUCT.unless(value.literal() == null, "ORDER BY a constant");
        return value.sql() + " " + direction;
    }

    Scope scope() {
        return scope;
    }

    List<Value> values(List<Expr> nodes) {
        return nodes.stream().map(this::value).toList();
    }

    private Value byRule(Expr node) {
        return switch (node.kind()) {
            case COLUMN -> scope.column(node);
            case NULL -> Value.nullOf(Type.UNKNOWN);
            case NUMBER -> Literals.number(node.text());
            case STRING -> Literals.read(node.text(), Type.UNKNOWN);
            case KEYWORD -> Literals.read(node.text(), Type.BOOLEAN);
            case CAST -> Casts.cast(value(node.arg(0)), node.text(), scope);
            case AND -> Chains.and(node, this);
            case OR -> Chains.or(node, this);
            case NOT -> Value.bool("NOT " + condition(node.arg(0)));
            case IS -> test(node);
            case DIFFERS -> Comparisons.compare(value(node.arg(0)), "IS DISTINCT FROM", value(node.arg(1)), scope);
            case ANY, ALL -> Memberships.quantified(node, this);
            case IN -> Memberships.in(values(node.args()), scope);
            case CASE -> Choices.caseOf(node, this);
            case FORM -> Choices.form(node.text(), values(node.args()), scope);
            case OPERATOR -> operator(node);
            case CALL -> call(node);
            default -> throw Reason.CONSTRUCT.because(node.kind().name());
        };
    }

    private Value test(Expr node) {
        String operand = node.text().endsWith("null") ? value(node.arg(0)).sql() : condition(node.arg(0));
        return Value.bool(
                operand + " IS " + node.text().replace("unknown", "null").toUpperCase(Locale.ROOT));
    }

    private Value operator(Expr node) {
        String symbol = node.text();
        if (node.args().size() == 1) {
            Reason.FUNCTION.unless(symbol.equals("-"), "operator " + symbol);
            return Arithmetic.negate(value(node.arg(0)));
        }
        if (JsonPaths.isStep(node)) {
            return JsonPaths.extract(node, this);
        }
        Value left = value(node.arg(0));
        Value right = value(node.arg(1));
        return switch (symbol) {
            case "=", "<>", "<", "<=", ">", ">=" -> Comparisons.compare(left, symbol, right, scope);
            case "+", "-", "*", "/", "%" -> Arithmetic.apply(left, symbol, right, scope);
            case "~~" -> Texts.like(left, right);
            case "!~~" -> Value.bool("NOT " + Texts.like(left, right).sql());
            case "||" -> Texts.concatenate(left, right);
            default -> throw Reason.FUNCTION.because("operator " + symbol);
        };
    }

    private Value call(Expr node) {
        if (Times.isEpochBucket(node)) {
            return Times.epochBucket(
                    value(node.arg(0).arg(0).arg(1)), value(node.arg(0).arg(1)));
        }
        List<Value> args = values(node.args());
        return switch (node.text() + "/" + args.size()) {
            case "abs/1" -> Arithmetic.abs(args.get(0));
            case "floor/1", "ceil/1" -> Arithmetic.toWhole(node.text(), args.get(0));
            case "length/1", "char_length/1" -> Texts.length(args.get(0));
            case "date/1" -> Times.convert(args.get(0), Type.DATE, scope.zone());
            case "date_trunc/2" -> Times.truncate(args.get(0).constant(), args.get(1), scope.zone());
            case "date_bin/3" -> Times.bin(args.get(0), args.get(1), args.get(2));
            case "extract/2" -> Times.extract(args.get(0).constant(), args.get(1), scope.zone());
            case "date_part/2" -> Casts.toDouble(Times.extract(args.get(0).constant(), args.get(1), scope.zone()));
            case "timezone/2" -> Times.inUtc(args.get(0), args.get(1));
            case "to_timestamp/1" -> Times.fromEpoch(args.get(0));
            // How ANALYZE samples. The exact path would refuse a volatile function.
            case "random/0" -> Value.of("random()", Type.FLOAT8, Range.of(0, 1));
            default -> throw Reason.FUNCTION.because("function " + node.text());
        };
    }
}
