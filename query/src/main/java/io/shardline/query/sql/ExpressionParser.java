package io.shardline.query.sql;

import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.Token.Category;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** Reads expressions by PostgreSQL's table of precedence. Sugar such as BETWEEN becomes what PostgreSQL makes of it. */
final class ExpressionParser {
    private static final int OR = 1;
    private static final int AND = 2;
    private static final int NOT = 3;
    private static final int IS = 4;
    private static final int COMPARISON = 5;
    private static final int PATTERN = 6;
    private static final int OTHER = 7;
    private static final int SUM = 8;
    private static final int PRODUCT = 9;
    private static final int POWER = 10;
    private static final int ZONE = 11;
    private static final int SIGN = 12;
    private static final int CAST = 13;

    private static final Set<String> KEYWORDS = Set.of(
            "true",
            "false",
            "default",
            "current_date",
            "current_timestamp",
            "localtimestamp",
            "current_user",
            "session_user");
    private static final Set<String> FORMS = Set.of("coalesce", "nullif", "greatest", "least", "row");
    private static final Set<String> TYPED_LITERALS =
            Set.of("interval", "timestamp", "timestamptz", "date", "time", "numeric", "jsonb", "uuid", "text", "inet");

    private final TokenStream in;
    private final Supplier<Expr> subquery;

    ExpressionParser(TokenStream in, Supplier<Expr> subquery) {
        this.in = in;
        this.subquery = subquery;
    }

    Expr expression() {
        return above(0);
    }

    List<Expr> expressions() {
        return in.commas(this::expression);
    }

    List<Expr> sortKeys() {
        return in.commas(() -> {
            Expr key = expression();
            String direction = in.accept("using")
                    ? "USING " + symbol()
                    : in.acceptAny("asc", "desc").equals("desc") ? "DESC" : "ASC";
            if (in.accept("nulls", "first")) {
                return Expr.of(Kind.SORT, direction + " NULLS FIRST", key);
            }
            if (in.accept("nulls", "last") || direction.equals("ASC")) {
                return Expr.of(Kind.SORT, direction + " NULLS LAST", key);
            }
            return Expr.of(Kind.SORT, direction.equals("DESC") ? "DESC NULLS FIRST" : direction, key);
        });
    }

    /** An expression whose operators all bind more tightly than {@code floor}. */
    private Expr above(int floor) {
        return in.nested(() -> {
            Expr left = prefixed();
            for (int level = level(); level > floor; level = level()) {
                in.deepen();
                left = infix(left, level);
                if ((level == COMPARISON || level == PATTERN) && level() == level) {
                    throw in.unexpected();
                }
            }
            return left;
        });
    }

    private int level() {
        Token token = in.peek();
        if (token.category() != Category.WORD && token.category() != Category.OPERATOR) {
            return token.is("::") ? CAST : 0;
        }
        return switch (token.text()) {
            case "or" -> OR;
            case "and" -> AND;
            case "is", "isnull", "notnull" -> IS;
            case "=", "<>", "<", "<=", ">", ">=" -> COMPARISON;
            case "between", "in", "like", "ilike", "not" -> PATTERN;
            case "+", "-" -> SUM;
            case "*", "/", "%" -> PRODUCT;
            case "^" -> POWER;
            case "at" -> in.peek(1).is("time") ? ZONE : 0;
            case "operator" -> in.peek(1).is("(") ? OTHER : 0;
            case "=>" -> 0;
            default -> token.category() == Category.OPERATOR ? OTHER : 0;
        };
    }

    private Expr infix(Expr left, int level) {
        return switch (level) {
            case OR -> chain(Kind.OR, "or", left, level);
            case AND -> chain(Kind.AND, "and", left, level);
            case IS -> test(left);
            case PATTERN -> pattern(left);
            case ZONE -> {
                in.expect("at", "time", "zone");
                yield Expr.call("timezone", above(ZONE), left);
            }
            case CAST -> {
                in.expect("::");
                yield left.cast(TypeParser.type(in));
            }
            default -> operation(left, symbol(), level);
        };
    }

    private Expr chain(Kind kind, String word, Expr first, int level) {
        List<Expr> operands = new ArrayList<>(List.of(first));
        while (in.accept(word)) {
            operands.add(above(level));
        }
        return new Expr(kind, "", operands);
    }

    private String symbol() {
        if (!in.accept("operator", "(", "pg_catalog", ".")) {
            return in.next(Category.OPERATOR);
        }
        String symbol = in.next(Category.OPERATOR);
        in.expect(")");
        return symbol;
    }

    private Expr operation(Expr left, String symbol, int level) {
        String quantifier = in.acceptAny("any", "some", "all");
        if (quantifier.isEmpty()) {
            return left.operator(symbol, above(level));
        }
        return Expr.of(
                quantifier.equals("all") ? Kind.ALL : Kind.ANY, symbol, left, in.parenthesized(this::expression));
    }

    private Expr test(Expr left) {
        if (!in.accept("is")) {
            return Expr.of(Kind.IS, in.next().is("isnull") ? "null" : "not null", left);
        }
        boolean not = in.accept("not");
        if (in.accept("distinct", "from")) {
            return negate(not, Expr.of(Kind.DIFFERS, "", left, above(IS)));
        }
        String what = in.acceptAny("null", "true", "false", "unknown");
        if (what.isEmpty()) {
            throw in.unexpected();
        }
        return Expr.of(Kind.IS, not ? "not " + what : what, left);
    }

    private Expr pattern(Expr left) {
        boolean not = in.accept("not");
        if (in.accept("in")) {
            List<Expr> args = in.parenthesized(this::expressions);
            args.add(0, left);
            return negate(not, new Expr(Kind.IN, "", args));
        }
        if (in.accept("between")) {
            // The operand is written twice, so nesting would double the tree at each level.
            if (left.contains(node -> node.is(Kind.AND) || node.is(Kind.OR))) {
                throw QueryException.unsupported("BETWEEN on a condition");
            }
            Expr low = above(PATTERN);
            in.expect("and");
            Expr high = above(PATTERN);
            return not
                    ? Expr.of(Kind.OR, "", left.operator("<", low), left.operator(">", high))
                    : Expr.of(Kind.AND, "", left.operator(">=", low), left.operator("<=", high));
        }
        String word = in.acceptAny("like", "ilike");
        if (word.isEmpty()) {
            throw in.unexpected();
        }
        Expr like = operation(left, (not ? "!~~" : "~~") + (word.equals("like") ? "" : "*"), PATTERN);
        return like.is(Kind.OPERATOR) && in.accept("escape")
                ? left.operator(like.text(), Expr.call("like_escape", like.arg(1), above(PATTERN)))
                : like;
    }

    private static Expr negate(boolean not, Expr condition) {
        return not ? Expr.of(Kind.NOT, "", condition) : condition;
    }

    private Expr prefixed() {
        if (in.accept("not")) {
            return negate(true, above(NOT));
        }
        int level = level();
        if (level != SUM && level != OTHER) {
            return primary();
        }
        String symbol = symbol();
        Expr operand = above(level == SUM ? SIGN : OTHER);
        if (symbol.equals("-") && operand.is(Kind.NUMBER)) {
            // The sign belongs to the literal: -2147483648 is an integer.
            String digits = operand.text();
            return Expr.of(Kind.NUMBER, digits.startsWith("-") ? digits.substring(1) : "-" + digits);
        }
        return Expr.of(Kind.OPERATOR, symbol, operand);
    }

    private Expr primary() {
        return switch (in.peek().category()) {
            case NUMBER -> Expr.of(Kind.NUMBER, in.next().text());
            case STRING -> Expr.of(Kind.STRING, in.next().text());
            case BITS -> Expr.of(Kind.BITS, in.next().text());
            case PARAMETER -> subscripts(Expr.of(Kind.PARAMETER, in.next().text()));
            case WORD -> word();
            case QUOTED -> named();
            default -> subscripts(in.parenthesized(() -> in.peek().is("select") ? subquery.get() : expression()));
        };
    }

    private Expr word() {
        String word = in.peek().text();
        if (KEYWORDS.contains(word)) {
            return Expr.of(Kind.KEYWORD, in.next().text());
        }
        if (in.accept("null")) {
            return Expr.NULL;
        }
        if (in.accept("case")) {
            return caseOf();
        }
        if (in.accept("array")) {
            return array();
        }
        if (FORMS.contains(word) && in.accept(word, "(")) {
            return closed(new Expr(Kind.FORM, word, in.peek().is(")") ? List.of() : expressions()));
        }
        if (in.accept("exists", "(")) {
            return closed(Expr.of(Kind.EXISTS, "", subquery.get()));
        }
        if (in.accept("cast", "(")) {
            Expr operand = expression();
            in.expect("as");
            return closed(operand.cast(TypeParser.type(in)));
        }
        if (in.peek(3).is("from") && in.accept("extract", "(")) {
            Expr field = Expr.string(in.next().text());
            in.expect("from");
            return closed(Expr.call("extract", field, expression()));
        }
        if (TYPED_LITERALS.contains(word)
                && (in.peek(1).category() == Category.STRING || in.peek(2).is("time"))) {
            int start = in.position();
            String type = TypeParser.type(in);
            if (in.peek().category() == Category.STRING) {
                Expr text = Expr.string(in.next().text());
                return text.cast(type.equals("interval") ? type + TypeParser.intervalFields(in) : type);
            }
            in.rewind(start);
        }
        return named();
    }

    private Expr closed(Expr node) {
        in.expect(")");
        return node;
    }

    private Expr caseOf() {
        List<Expr> args = new ArrayList<>(List.of(in.peek().is("when") ? Expr.NONE : expression()));
        in.expect("when");
        do {
            args.add(expression());
            in.expect("then");
            args.add(expression());
        } while (in.accept("when"));
        args.add(in.accept("else") ? expression() : Expr.NULL);
        in.expect("end");
        return new Expr(Kind.CASE, "", args);
    }

    private Expr array() {
        in.expect("[");
        List<Expr> items = in.peek().is("]")
                ? List.of()
                : in.commas(() -> in.peek().is("[") ? in.nested(this::array) : expression());
        in.expect("]");
        return new Expr(Kind.ARRAY, "", items);
    }

    private Expr named() {
        List<Expr> qualifiers = new ArrayList<>();
        String name = in.peek().is("left") || in.peek().is("right") ? in.label() : in.name();
        while (in.accept(".")) {
            qualifiers.add(Expr.of(Kind.NAME, name));
            if (in.accept("*")) {
                return new Expr(Kind.STAR, "", qualifiers);
            }
            name = in.label();
        }
        if (!in.accept("(")) {
            return subscripts(new Expr(Kind.COLUMN, name, qualifiers));
        }
        if (!qualifiers.isEmpty() && !qualifiers.equals(List.of(Expr.of(Kind.NAME, "pg_catalog")))) {
            throw QueryException.unsupported("functions outside pg_catalog");
        }
        return call(name);
    }

    private Expr call(String name) {
        List<Expr> args = new ArrayList<>();
        boolean distinct = in.accept("distinct");
        if (in.accept("*")) {
            args.add(Expr.of(Kind.STAR, ""));
        } else if (!in.peek().is(")")) {
            args.addAll(
                    in.commas(() -> in.accept("variadic") ? Expr.of(Kind.VARIADIC, "", expression()) : expression()));
        }
        if (distinct) {
            args.add(Expr.of(Kind.DISTINCT, ""));
        }
        if (in.accept("order", "by")) {
            args.add(new Expr(Kind.ORDER, "", sortKeys()));
        }
        in.expect(")");
        if (in.accept("within", "group", "(", "order", "by")) {
            args.add(closed(new Expr(Kind.WITHIN, "", sortKeys())));
        }
        if (in.accept("filter", "(", "where")) {
            args.add(closed(Expr.of(Kind.FILTER, "", expression())));
        }
        if (in.peek().is("over")) {
            throw QueryException.unsupported("window functions");
        }
        return new Expr(Kind.CALL, name, args);
    }

    private Expr subscripts(Expr base) {
        List<Expr> args = new ArrayList<>(List.of(base));
        while (in.accept("[")) {
            Expr low = in.peek().is(":") ? Expr.NONE : expression();
            args.add(in.accept(":") ? Expr.of(Kind.SLICE, "", low, in.peek().is("]") ? Expr.NONE : expression()) : low);
            in.expect("]");
        }
        return args.size() == 1 ? base : new Expr(Kind.SUBSCRIPT, "", args);
    }
}
