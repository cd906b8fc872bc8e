package io.shardline.query.rules;

import static java.util.stream.Collectors.joining;

import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * AND and OR. DuckDB's optimizer takes time that grows with the square of the conditions in a filter, so a long chain
 * is wrapped in a function that it does not look into.
 */
final class BooleanRules {
    private static final int LONG = 32;

    private BooleanRules() {}

    /** The first conditions stay visible to DuckDB's optimizer, so that it can still skip row groups by them. */
    static TranslatedExpr and(Expr node, ExpressionTranslator translator) {
        List<String> terms =
                node.conjuncts().stream().map(translator::condition).toList();
        List<String> visible = new ArrayList<>(terms.subList(0, Math.min(LONG, terms.size())));
        if (terms.size() > LONG) {
            visible.add(opaque(String.join(" AND ", terms.subList(LONG, terms.size()))));
        }
        return TranslatedExpr.bool(String.join(" AND ", visible));
    }

    /** A long chain also gets the lists that it implies, which rule out most rows at the cost of one lookup. */
    static TranslatedExpr or(Expr node, ExpressionTranslator translator) {
        String chain = node.args().stream().map(translator::condition).collect(joining(" OR "));
        if (node.find(Kind.COLUMN).size() <= LONG) {
            return TranslatedExpr.bool(chain);
        }
        List<String> terms = new ArrayList<>();
        node.arg(0).find(Kind.COLUMN).stream()
                .distinct()
                .forEach(column -> impliedList(column, node.args(), translator).ifPresent(terms::add));
        terms.add(opaque(chain));
        return TranslatedExpr.bool(String.join(" AND ", terms));
    }

    /**
     * {@code column IN (…)}, if each arm compares the column with a constant. The list is false only where all arms
     * are, and true wherever one is, so adding it changes no result, not even a NULL.
     */
    private static Optional<String> impliedList(Expr column, List<Expr> arms, ExpressionTranslator translator) {
        List<Expr> constants = new ArrayList<>();
        for (Expr arm : arms) {
            Optional<Expr> equality =
                    arm.conjuncts().stream().filter(term -> fixes(term, column)).findFirst();
            if (equality.isEmpty()) {
                return Optional.empty();
            }
            constants.add(equality.get().arg(1));
        }
        return InListRules.list(translator.value(column), translator.values(constants), translator.scope());
    }

    private static boolean fixes(Expr term, Expr column) {
        if (!term.is(Kind.OPERATOR, "=")
                || term.args().size() != 2
                || !term.arg(0).equals(column)) {
            return false;
        }
        Expr value = term.arg(1).is(Kind.CAST) ? term.arg(1).arg(0) : term.arg(1);
        return value.is(Kind.STRING) || value.is(Kind.NUMBER);
    }

    private static String opaque(String condition) {
        return "coalesce(" + condition + ", NULL)";
    }
}
