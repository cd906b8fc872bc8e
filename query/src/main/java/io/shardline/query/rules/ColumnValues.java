package io.shardline.query.rules;

import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The constants of which a column must equal one to meet a condition: the basis for asking Bloom filters. */
public final class ColumnValues {
    private final String column;
    private final SqlType type;
    private final ExpressionTranslator constants = ColumnBounds.constants();

    private ColumnValues(String column, SqlType type) {
        this.column = column;
        this.type = type;
    }

    /** Nothing if the condition lets other values through, or may. Each constant has its literal text. */
    public static Optional<List<TranslatedExpr>> of(Expr condition, String column, SqlType type) {
        return new ColumnValues(column, type).allowedBy(condition);
    }

    private Optional<List<TranslatedExpr>> allowedBy(Expr condition) {
        List<Expr> args = condition.args();
        try {
            return switch (condition.kind()) {
                case AND ->
                    args.stream().map(this::allowedBy).flatMap(Optional::stream).min(Comparator.comparing(List::size));
                case OR -> union(args);
                case OPERATOR ->
                    condition.text().equals("=") && args.size() == 2
                            ? among(args.get(0), args.subList(1, 2)).or(() -> among(args.get(1), args.subList(0, 1)))
                            : Optional.empty();
                case IN -> among(args.get(0), args.subList(1, args.size()));
                case ANY ->
                    condition.text().equals("=") && args.get(0).is(Kind.COLUMN, column)
                            ? InListRules.elements(args.get(1), type, constants).flatMap(this::comparable)
                            : Optional.empty();
                default -> Optional.empty();
            };
        } catch (Decline e) {
            return Optional.empty();
        }
    }

    private Optional<List<TranslatedExpr>> union(List<Expr> alternatives) {
        List<TranslatedExpr> all = new ArrayList<>();
        for (Expr alternative : alternatives) {
            Optional<List<TranslatedExpr>> some = allowedBy(alternative);
            if (some.isEmpty()) {
                return some;
            }
            all.addAll(some.get());
        }
        return Optional.of(all);
    }

    private Optional<List<TranslatedExpr>> among(Expr operand, List<Expr> candidates) {
        return operand.is(Kind.COLUMN, column) ? comparable(constants.values(candidates)) : Optional.empty();
    }

    /** A constant of another type could be equal to the column only after a conversion. */
    private Optional<List<TranslatedExpr>> comparable(List<TranslatedExpr> candidates) {
        List<TranslatedExpr> typed = candidates.stream()
                .map(value -> value.type() == SqlType.UNKNOWN ? value.expect(type) : value)
                .toList();
        return typed.stream().allMatch(value -> value.literal() != null && type.isAlike(value.type()))
                ? Optional.of(typed)
                : Optional.empty();
    }
}
