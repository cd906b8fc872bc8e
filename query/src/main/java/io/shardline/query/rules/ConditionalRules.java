package io.shardline.query.rules;

import static java.util.stream.Collectors.joining;

import io.shardline.query.rules.Decline.Reason;
import io.shardline.query.sql.Expr;
import java.util.ArrayList;
import java.util.List;

/** CASE, COALESCE and their kin. A numeric result must have one scale, since PostgreSQL prints each row's own. */
final class ConditionalRules {
    private ConditionalRules() {}

    static TranslatedExpr caseOf(Expr node, ExpressionTranslator translator) {
        List<Expr> args = node.args();
        List<String> conditions = new ArrayList<>();
        List<TranslatedExpr> results = new ArrayList<>();
        if (node.arg(0).isPresent()) {
            Reason.TYPE.unless(
                    translator.value(node.arg(0)).type() != SqlType.UNKNOWN, "CASE on a constant without a type");
        }
        for (int i = 1; i + 1 < args.size(); i += 2) {
            conditions.add(translator.condition(
                    node.arg(0).isPresent() ? node.arg(0).operator("=", args.get(i)) : args.get(i)));
            results.add(translator.value(args.get(i + 1)));
        }
        results.add(translator.value(args.get(args.size() - 1)));
        List<TranslatedExpr> unified = unify(results);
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

    static TranslatedExpr form(String name, List<TranslatedExpr> args, TranslationScope scope) {
        if (name.equals("nullif") && args.size() == 2) {
            TranslatedExpr first = args.get(0);
            SqlType other = args.get(1).type();
            // The result has the type in which the two are compared.
            boolean keepsType = other == first.type()
                    || other == SqlType.UNKNOWN
                    || other.isInteger()
                    || (first.type().isFloat() && other.isNumber());
            Reason.TYPE.unless(keepsType && first.type() != SqlType.UNKNOWN, "NULLIF over two types");
            String equal =
                    ComparisonRules.compare(first, "=", args.get(1), scope).sql();
            return first.withCollation(first.collation().with(args.get(1).collation()))
                    .withSql("(CASE WHEN " + equal + " THEN NULL ELSE " + first.sql() + " END)");
        }
        Reason.CONSTRUCT.unless(name.matches("coalesce|greatest|least") && !args.isEmpty(), name);
        List<TranslatedExpr> unified = unify(args);
        TranslatedExpr result = anyOf(unified);
        if (!name.equals("coalesce")) {
            // The two systems choose differently between 0 and -0.
            Reason.TYPE.unless(!ComparisonRules.sortable(result, scope).type().isFloat(), name + " over floats");
        }
        return result.withSql(
                name + "(" + unified.stream().map(TranslatedExpr::sql).collect(joining(", ")) + ")");
    }

    /** The values in the type that PostgreSQL would choose for all of them. */
    static List<TranslatedExpr> unify(List<TranslatedExpr> values) {
        SqlType common = values.stream()
                .map(TranslatedExpr::type)
                .filter(type -> type != SqlType.UNKNOWN)
                .reduce((a, b) -> {
                    Reason.TYPE.unless(a == b || (a.isNumber() && b.isNumber()), "a choice between " + a + " and " + b);
                    return a.widest(b);
                })
                .orElse(SqlType.TEXT);
        Reason.TYPE.unless(common != SqlType.OPAQUE, "a choice between values that are kept as text");
        return values.stream()
                .map(value -> value.type() == SqlType.UNKNOWN ? value.expect(common) : CastRules.widen(value, common))
                .toList();
    }

    private static TranslatedExpr anyOf(List<TranslatedExpr> values) {
        return values.stream()
                .filter(value -> !value.isNull())
                .reduce(TranslatedExpr::or)
                .orElse(values.get(0));
    }
}
