package io.shardline.gateway.rules;

import io.shardline.gateway.rules.Decline.Reason;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * An expression in DuckDB's SQL, and what is known about it.
 *
 * @param type its type in PostgreSQL
 * @param precision of an exact number: digits enough for its type in DuckDB
 * @param scale of a numeric: the digits after the point, which PostgreSQL would print for every row alike
 * @param literal PostgreSQL's text of a constant that is not NULL
 */
public record Value(
        String sql,
        Type type,
        int precision,
        int scale,
        Range range,
        Collation collation,
        @Nullable String literal) {
    static final int MAX_PRECISION = 38;

    /** Rules may repeat an operand, so nested ones could grow without bound. */
    private static final int MAX_SQL_LENGTH = 1 << 20;

    private static final String NULL_PREFIX = "CAST(NULL AS ";

    public Value {
        Reason.CONSTRUCT.unless(sql.length() <= MAX_SQL_LENGTH, "a very long expression");
    }

    public static Value of(String sql, Type type) {
        return of(sql, type, Range.ANY);
    }

    public static Value of(String sql, Type type, Range range) {
        Range known = type.isInteger() ? range.intersect(type.capacity()) : range;
        int precision = type.isInteger() ? type.capacity().digits() : 0;
        return new Value(sql, type, precision, 0, known, Collation.DEFAULT, null);
    }

    /** A numeric whose SQL is of type DECIMAL(precision, scale), or of an integer type with no more digits. */
    public static Value numeric(String sql, int precision, int scale, Range range) {
        Reason.RANGE.unless(precision <= MAX_PRECISION, "a number of more than 38 digits");
        Range capacity = Range.point(BigDecimal.TEN.pow(precision - scale)).symmetric();
        return new Value(sql, Type.NUMERIC, precision, scale, range.intersect(capacity), Collation.DEFAULT, null);
    }

    public static Value nullOf(Type type) {
        return new Value(NULL_PREFIX + type.inDuckDb + ")", type, 1, 0, Range.of(0, 0), Collation.DEFAULT, null);
    }

    static Value bool(String sql) {
        return of("(" + sql + ")", Type.BOOLEAN);
    }

    public boolean isNull() {
        return sql.startsWith(NULL_PREFIX);
    }

    public Value withSql(String other) {
        return new Value(other, type, precision, scale, range, collation, null);
    }

    public Value withRange(Range other) {
        return new Value(sql, type, precision, scale, other, collation, literal);
    }

    public Value withCollation(Collation other) {
        return new Value(sql, type, precision, scale, range, other, literal);
    }

    Value withLiteral(String text) {
        return new Value(sql, type, precision, scale, range, collation, text);
    }

    /** What holds for a value that may be either this one or the other, which must be of the same type. */
    public Value or(Value other) {
        Reason.TYPE.unless(type == other.type && scale == other.scale, "values of different types or scales");
        return new Value(
                sql,
                type,
                Math.max(precision, other.precision),
                scale,
                range.hull(other.range),
                collation.with(other.collation),
                null);
    }

    /** A type of DuckDB that holds every value exactly. */
    public String duckDbType() {
        return type == Type.NUMERIC ? "DECIMAL(" + precision + "," + scale + ")" : type.inDuckDb;
    }

    public String as(String duckDbType) {
        return "CAST(" + sql + " AS " + duckDbType + ")";
    }

    String asDecimal(int newPrecision, int newScale) {
        Reason.RANGE.unless(newPrecision <= MAX_PRECISION, "a number of more than 38 digits");
        return as("DECIMAL(" + newPrecision + "," + newScale + ")");
    }

    /** The text of a constant that a rule needs to know in advance. */
    String constant() {
        if (literal == null) {
            throw Reason.CONSTRUCT.because("an argument that is not a constant");
        }
        return literal;
    }

    Value expect(Type wanted) {
        Value typed = type == Type.UNKNOWN ? Literals.read(literal, wanted) : this;
        Reason.TYPE.unless(typed.type == wanted, "an operand that is not of type " + wanted);
        return typed;
    }
}
