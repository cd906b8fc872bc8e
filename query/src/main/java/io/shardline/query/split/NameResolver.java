package io.shardline.query.split;

import io.shardline.archiver.type.PgType;
import io.shardline.archiver.type.TypeName;
import io.shardline.query.rules.Decline.Reason;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.Select;
import io.shardline.table.Column;
import io.shardline.table.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Resolves a block's names by PostgreSQL's rules. Afterwards columns have their remote names, each target has an alias,
 * GROUP BY holds expressions, and ORDER BY holds expressions or positions.
 */
final class NameResolver {
    private final Shape shape;
    private final List<Expr> qualifier;
    private final List<Expr> targets = new ArrayList<>();

    private NameResolver(Select block, Shape shape) {
        this.shape = shape;
        qualifier = List.of(Expr.of(Kind.NAME, block.from().text()));
        for (Expr target : block.targets()) {
            if (target.is(Kind.STAR) && isOurs(target)) {
                shape.columns().forEach(column -> targets.add(reference(column).as(column.name())));
            } else {
                targets.add(resolve(target.withoutAlias()).as(label(target).orElse(fallbackLabel(target))));
            }
        }
    }

    static Select resolve(Select block, Shape shape) {
        NameResolver names = new NameResolver(block, shape);
        Select positions = Select.scan(names.targets, Expr.NONE, Expr.NONE);
        Reason.CONSTRUCT.unless(
                !block.limit().contains(node -> node.is(Kind.COLUMN))
                        && !block.offset().contains(node -> node.is(Kind.COLUMN)),
                "a column in LIMIT");
        return new Select(
                block.distinct(),
                names.targets,
                Expr.NONE,
                names.resolve(block.where()),
                block.groupBy().stream()
                        .map(key -> positions.resolve(
                                names.key(key, shape.named(key.text()).isEmpty())))
                        .toList(),
                names.resolve(block.having()),
                block.orderBy().stream()
                        .map(sort -> sort.mapArgs(key -> names.key(key, true)))
                        .toList(),
                names.resolve(block.limit()),
                names.resolve(block.offset()));
    }

    private Expr key(Expr key, boolean outputFirst) {
        Reason.CONSTRUCT.unless(
                !key.args().isEmpty() || key.is(Kind.COLUMN) || key.is(Kind.NUMBER),
                "grouping or sorting by a constant");
        if (outputFirst && key.is(Kind.COLUMN) && key.args().isEmpty()) {
            List<Expr> matches = targets.stream()
                    .filter(target -> target.text().equals(key.text()))
                    .distinct()
                    .toList();
            Reason.CONSTRUCT.unless(matches.size() <= 1, "an ambiguous name");
            if (!matches.isEmpty()) {
                return Expr.number(targets.indexOf(matches.get(0)) + 1L);
            }
        }
        return resolve(key);
    }

    private Expr resolve(Expr node) {
        boolean countAll = node.is(Kind.CALL, "count") && node.arguments().equals(List.of(Expr.of(Kind.STAR, "")));
        Reason.CONSTRUCT.unless(!node.is(Kind.SELECT) && !node.is(Kind.PARAMETER), "a subquery or a parameter");
        Reason.CONSTRUCT.unless(!node.is(Kind.STAR) && !node.is(Kind.FORM, "row"), "a whole row");
        Reason.TYPE.unless(
                !node.is(Kind.CAST) || !node.text().matches("\"?reg.*"), "a type that depends on the search path");
        if (!node.is(Kind.COLUMN)) {
            return node.mapArgs(arg -> countAll && arg.is(Kind.STAR) ? arg : resolve(arg));
        }
        return reference(shape.named(node.text())
                .filter(column -> isOurs(node))
                .orElseThrow(() -> Reason.CONSTRUCT.because(node + " is not a column of the table")));
    }

    private boolean isOurs(Expr reference) {
        return reference.args().isEmpty() || reference.args().equals(qualifier);
    }

    private static Expr reference(Column column) {
        Reason.TYPE.unless(
                column.isPortable(),
                "the type of column " + column.name() + " is not built in, an enum or a plain domain");
        Reason.TYPE.unless(column.generation() != Column.Generation.VIRTUAL, "column " + column.name() + " is virtual");
        return Expr.column(column.remoteName());
    }

    /** The name that PostgreSQL gives an output column, where the expression has one. */
    private static Optional<String> label(Expr target) {
        return switch (target.kind()) {
            case ALIAS, COLUMN, CALL, FORM -> Optional.of(target.text());
            case KEYWORD -> Optional.of(target.text()).filter(word -> !word.matches("true|false"));
            case ARRAY -> Optional.of("array");
            case CAST, SUBSCRIPT -> label(target.arg(0));
            case CASE -> label(target.arg(target.args().size() - 1));
            default -> Optional.empty();
        };
    }

    private static String fallbackLabel(Expr target) {
        if (!target.is(Kind.CAST)) {
            return target.is(Kind.CASE) ? "case" : "?column?";
        }
        PgType type = TypeName.parse(target.text()).base();
        // A type outside the table has one name only, which is its label.
        return type == PgType.OTHER ? target.text().replaceAll("\\(.*\\)|\\[]|\"", "") : type.catalogName();
    }
}
