package io.shardline.integration.differential;

import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Makes expressions over a table. Which rows reach an expression depends on the plan, so one that may raise an error
 * is made only where the caller allows it, and never under AND or OR, whose order is not fixed.
 */
final class Expressions {
    private static final Pattern HOLE = Pattern.compile("\\{([^{}]*)}");
    private static final List<Family> COMMON = List.of(
            Family.INT,
            Family.INT,
            Family.INT,
            Family.NUM,
            Family.NUM,
            Family.FLOAT,
            Family.FLOAT,
            Family.TEXT,
            Family.TEXT,
            Family.TEXT,
            Family.STAMPTZ,
            Family.STAMPTZ,
            Family.STAMP,
            Family.DATE,
            Family.BOOL);

    /** @param type the column's, if the expression is a bare column */
    record Term(String sql, Family family, ColumnType type) {
        /** Equal values of one column with a fixed scale print alike. */
        boolean hasSynonyms() {
            return family.hasSynonyms() && (type == null || !type.sql().startsWith("numeric("));
        }
    }

    private final Table table;
    private final Dice dice;
    private final String alias;

    Expressions(Table table, Dice dice, String alias) {
        this.table = table;
        this.dice = dice;
        this.alias = alias;
    }

    Term any(int depth, boolean mayFail) {
        return of(dice.percent(75) ? dice.pick(COMMON) : dice.pick(List.of(Family.values())), depth, mayFail);
    }

    Term comparable(int depth, boolean mayFail) {
        return where(term -> term.family() != Family.OPAQUE, depth, mayFail);
    }

    Term where(Predicate<Term> fits, int depth, boolean mayFail) {
        return Stream.generate(() -> any(depth, mayFail))
                .filter(fits)
                .findFirst()
                .orElseThrow();
    }

    Term of(Family family, int depth, boolean mayFail) {
        if (depth <= 0 || family == Family.OTHER || family == Family.OPAQUE || dice.percent(25)) {
            return column(family);
        }
        if (family == Family.BOOL) {
            return new Term(condition(depth, mayFail), family, null);
        }
        return new Term("(" + fill(form(family, mayFail), depth - 1, mayFail) + ")", family, null);
    }

    String condition(int depth, boolean mayFail) {
        int kind = dice.below(100);
        if (kind < 25 && depth > 1) {
            String both = condition(depth - 1, false) + dice.oneOf(" AND ", " OR ") + condition(depth - 1, false);
            return dice.percent(70) ? "(" + both + ")" : "(NOT (" + both + "))";
        }
        if (kind < 50) {
            return "(" + fill(form(Family.BOOL, mayFail), depth - 1, mayFail) + ")";
        }
        if (kind < 56) {
            return "(" + any(depth - 1, mayFail).sql() + dice.oneOf(" IS NULL)", " IS NOT NULL)");
        }
        Term left = comparable(depth - 1, mayFail);
        Supplier<String> constant = () -> constant(left);
        // The planner drops partitions for an empty BETWEEN, and with them the error.
        String rest = switch (mayFail ? 1 + dice.below(7) : dice.below(8)) {
            case 0 -> dice.oneOf(" BETWEEN ", " NOT BETWEEN ") + constant.get() + " AND " + constant.get();
            case 1, 2 -> dice.oneOf(" IN (", " NOT IN (") + String.join(", ", dice.some(4, constant)) + ")";
            case 3 ->
                left.family() == Family.OTHER
                        ? " = " + left.sql()
                        : operator() + of(left.family(), depth - 1, mayFail).sql();
            default -> operator() + constant.get();
        };
        return "(" + left.sql() + rest + ")";
    }

    /** A condition on the key, which prunes partitions and files. */
    String timeRange() {
        Supplier<String> key = () -> table.key(dice, dice.pick(Table.HOURS));
        return dice.percent(30)
                ? alias + "ts BETWEEN " + key.get() + " AND " + key.get()
                : alias + "ts" + dice.oneOf(" < ", " <= ", " > ", " >= ", " = ") + key.get();
    }

    String operator() {
        return dice.oneOf(
                " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ");
    }

    /** A constant that the term can be compared with. A sub-select reaches the gateway as a parameter. */
    String constant(Term term) {
        boolean ownType = term.type() != null && (term.family() == Family.OTHER || dice.percent(70));
        ColumnType type = ownType ? term.type() : typeOf(term.family());
        String literal = dice.percent(3) ? "NULL::" + type.sql() : type.literal(dice, true);
        return dice.percent(4) ? "(SELECT " + literal + ")" : literal;
    }

    /** A float column whose sum does not depend on the order of its rows, or else a small integer as a float. */
    String summableFloat() {
        Table.Column column = dice.pick(table.columns(Family.FLOAT));
        return column.wildHours().isEmpty() ? column.sql(alias) : alias + "id::float8";
    }

    private Term column(Family family) {
        if (family == table.keyFamily() && dice.percent(table.hasEpochKey() ? 10 : 50)) {
            return new Term(alias + "ts", family, null);
        }
        Table.Column column = dice.pick(table.columns(family));
        return new Term(column.sql(alias), family, column.type());
    }

    private ColumnType typeOf(Family family) {
        return dice.pick(ColumnType.of(family).stream()
                .filter(type -> !type.sql().equals("percent"))
                .toList());
    }

    private String form(Family family, boolean mayFail) {
        List<String> forms = Grammar.FORMS.getOrDefault(family, List.of()).stream()
                .filter(form -> mayFail || !form.startsWith("!"))
                .toList();
        if (!forms.isEmpty() && dice.percent(80)) {
            return dice.pick(forms).replaceFirst("^!", "");
        }
        List<String> choices = List.of(
                "CASE WHEN {BOOL} THEN {X} ELSE {=X} END",
                "CASE WHEN {BOOL} THEN {X} WHEN {BOOL} THEN {X} END",
                "CASE {INT} WHEN 1 THEN {X} WHEN 7 THEN {=X} ELSE {X} END",
                "coalesce({X}, {=X})",
                "coalesce({X}, {X})",
                "{greatest|least}({X}, {=X})",
                "nullif({X}, {=X})");
        return dice.pick(choices).replace("X}", family + "}");
    }

    private String fill(String form, int depth, boolean mayFail) {
        return HOLE.matcher(form).replaceAll(hole -> Matcher.quoteReplacement(word(hole.group(1), depth, mayFail)));
    }

    private String word(String hole, int depth, boolean mayFail) {
        if (hole.contains("|")) {
            return dice.oneOf(hole.split("\\|", -1));
        }
        if (hole.startsWith("=")) {
            return typeOf(Family.valueOf(hole.substring(1))).literal(dice, dice.percent(50));
        }
        return "(" + of(Family.valueOf(hole), depth, mayFail).sql() + ")";
    }
}
