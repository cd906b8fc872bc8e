package io.shardline.query.rules;

import io.shardline.query.rules.Decline.Reason;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * An expression in DuckDB's SQL, and what is known about it.
 *
 * @param type its type in PostgreSQL
 * @param precision of an exact number: digits enough for its type in DuckDB
 * @param scale of a numeric: the digits after the point, which PostgreSQL would print for every row alike
 * @param literal PostgreSQL's text of a constant that is not NULL
 * @param mixed for numerics that are passed on as text because their scales differ, what is known of them as numbers
 */
public record TranslatedExpr(
        String sql,
        SqlType type,
        int precision,
        int scale,
        ValueRange range,
        Collation collation,
        @Nullable String literal,
        @Nullable MixedScale mixed) {
    static final int MAX_PRECISION = 38;

    /** The digits of a DECIMAL that DuckDB holds in 64 bits. */
    public static final int LONG_PRECISION = 18;

    /** With so few digits, the roundings on the way through a double stay far below half of the last one. */
    private static final int DIGITS_THROUGH_DOUBLE = 14;

    /** Rules may repeat an operand, so nested ones could grow without bound. */
    private static final int MAX_SQL_LENGTH = 1 << 20;

    private static final String NULL_PREFIX = "CAST(NULL AS ";

    public TranslatedExpr {
        Reason.CONSTRUCT.unless(sql.length() <= MAX_SQL_LENGTH, "a very long expression");
    }

    public static TranslatedExpr of(String sql, SqlType type) {
        return of(sql, type, ValueRange.ANY);
    }

    public static TranslatedExpr of(String sql, SqlType type, ValueRange range) {
        ValueRange known = type.isInteger() ? range.intersect(type.capacity()) : range;
        int precision = type.isInteger() ? type.capacity().digits() : 0;
        return new TranslatedExpr(sql, type, precision, 0, known, Collation.DEFAULT, null, null);
    }

    /** A numeric whose SQL is of type DECIMAL(precision, scale), or of an integer type with no more digits. */
    public static TranslatedExpr numeric(String sql, int precision, int scale, ValueRange range) {
        Reason.RANGE.unless(precision <= MAX_PRECISION, "a number of more than 38 digits");
        ValueRange capacity =
                ValueRange.point(BigDecimal.TEN.pow(precision - scale)).symmetric();
        return new TranslatedExpr(
                sql, SqlType.NUMERIC, precision, scale, range.intersect(capacity), Collation.DEFAULT, null, null);
    }

    /** A numeric whose SQL is a wide DECIMAL with only zeros beyond this scale. It becomes a narrow one if it can. */
    public static TranslatedExpr rescaled(String sql, int scale, ValueRange range) {
        int digits = range.digits() + scale;
        // DuckDB's own rescaling of a wide DECIMAL is twenty times slower than the way through a double.
        String source = digits <= DIGITS_THROUGH_DOUBLE ? "CAST(" + sql + " AS DOUBLE)" : sql;
        TranslatedExpr stored =
                numeric(source, digits <= LONG_PRECISION ? LONG_PRECISION : MAX_PRECISION, scale, range);
        return stored.withSql(stored.as(stored.duckDbType()));
    }

    public static TranslatedExpr nullOf(SqlType type) {
        return new TranslatedExpr(
                NULL_PREFIX + type.inDuckDb + ")", type, 1, 0, ValueRange.of(0, 0), Collation.DEFAULT, null, null);
    }

    static TranslatedExpr bool(String sql) {
        return of("(" + sql + ")", SqlType.BOOLEAN);
    }

    public boolean isNull() {
        return sql.startsWith(NULL_PREFIX);
    }

    public TranslatedExpr withSql(String other) {
        return new TranslatedExpr(other, type, precision, scale, range, collation, null, null);
    }

    public TranslatedExpr withRange(ValueRange other) {
        return new TranslatedExpr(sql, type, precision, scale, other, collation, literal, null);
    }

    public TranslatedExpr withCollation(Collation other) {
        return new TranslatedExpr(sql, type, precision, scale, range, other, literal, mixed);
    }

    TranslatedExpr withLiteral(String text) {
        return new TranslatedExpr(sql, type, precision, scale, range, collation, text, null);
    }

    /** This value where only its size matters, as in a comparison. */
    TranslatedExpr byValue() {
        return mixed == null ? this : mixed.value();
    }

    /** What holds for a value that may be either this one or the other, which must be of the same type. */
    public TranslatedExpr or(TranslatedExpr other) {
        Reason.TYPE.unless(type == other.type && scale == other.scale, "values of different types or scales");
        return new TranslatedExpr(
                sql,
                type,
                Math.max(precision, other.precision),
                scale,
                range.hull(other.range),
                collation.with(other.collation),
                null,
                null);
    }

    /** A type of DuckDB that holds every value exactly. */
    public String duckDbType() {
        return type == SqlType.NUMERIC ? "DECIMAL(" + precision + "," + scale + ")" : type.inDuckDb;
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

    TranslatedExpr expect(SqlType wanted) {
        TranslatedExpr typed = type == SqlType.UNKNOWN ? LiteralRules.read(literal, wanted) : this;
        Reason.TYPE.unless(typed.type == wanted, "an operand that is not of type " + wanted);
        return typed;
    }
}
