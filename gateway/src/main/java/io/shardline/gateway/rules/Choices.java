package io.shardline.gateway.rules;

import static java.util.stream.Collectors.joining;

import io.shardline.gateway.rules.Decline.Reason;
import io.shardline.gateway.sql.Expr;
import java.util.ArrayList;
import java.util.List;

/** CASE, COALESCE and their kin. A numeric result must have one scale, since PostgreSQL prints each row's own. */
final class Choices {
    private Choices() {}

    static Value caseOf(Expr node, Translator translator) {
        List<Expr> args = node.args();
        List<String> conditions = new ArrayList<>();
        List<Value> results = new ArrayList<>();
        if (node.arg(0).isPresent()) {
            Reason.TYPE.unless(
                    translator.value(node.arg(0)).type() != Type.UNKNOWN, "CASE on a constant without a type");
        }
        for (int i = 1; i + 1 < args.size(); i += 2) {
            conditions.add(translator.condition(
                    node.arg(0).isPresent() ? node.arg(0).operator("=", args.get(i)) : args.get(i)));
            results.add(translator.value(args.get(i + 1)));
        }
        results.add(translator.value(args.get(args.size() - 1)));
        List<Value> unified = unify(results);
        StringBuilder sql = new StringBuilder("(CASE");
        for (int i = 0; i < conditions.size(); i++) {
            sql.append(" WHEN ")
                    .append(conditions.get(i))
                    .append(" THEN ")
                    .append(unified.get(i).sql());
        }
        return anyOf(unified)
                .withSql(sql + " ELSE " + unified.get(conditions.size()).sql() + " END)");
    }

    static Value form(String name, List<Value> args, Scope scope) {
        if (name.equals("nullif") && args.size() == 2) {
            Value first = args.get(0);
            Type other = args.get(1).type();
            // The result has the type in which the two are compared.
            boolean keepsType = other == first.type()
                    || other == Type.UNKNOWN
                    || other.isInteger()
                    || (first.type().isFloat() && other.isNumber());
            Reason.TYPE.unless(keepsType && first.type() != Type.UNKNOWN, "NULLIF over two types");
            String equal = Comparisons.compare(first, "=", args.get(1), scope).sql();
            return first.withCollation(first.collation().with(args.get(1).collation()))
                    .withSql("(CASE WHEN " + equal + " THEN NULL ELSE " + first.sql() + " END)");
        }
        Reason.CONSTRUCT.unless(name.matches("coalesce|greatest|least") && !args.isEmpty(), name);
        List<Value> unified = unify(args);
        Value result = anyOf(unified);
        if (!name.equals("coalesce")) {
            // Which of 0 and -0 wins is not the same.
            Reason.TYPE.unless(!Comparisons.sortable(result, scope).type().isFloat(), name + " over floats");
        }
        return result.withSql(name + "(" + unified.stream().map(Value::sql).collect(joining(", ")) + ")");
    }

    /** The values in the type that PostgreSQL would choose for all of them. */
    static List<Value> unify(List<Value> values) {
        Type common = values.stream()
                .map(Value::type)
                .filter(type -> type != Type.UNKNOWN)
                .reduce((a, b) -> {
                    Reason.TYPE.unless(a == b || (a.isNumber() && b.isNumber()), "a choice between " + a + " and " + b);
                    return a.widest(b);
                })
                .orElse(Type.TEXT);
        Reason.TYPE.unless(common != Type.OPAQUE, "a choice between values that are kept as text");
        return values.stream()
                .map(value -> value.type() == Type.UNKNOWN ? value.expect(common) : Casts.widen(value, common))
                .toList();
    }

    private static Value anyOf(List<Value> values) {
        return values.stream()
                .filter(value -> !value.isNull())
                .reduce(Value::or)
                .orElse(values.get(0));
    }
}
