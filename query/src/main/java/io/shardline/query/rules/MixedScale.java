package io.shardline.query.rules;

import java.util.List;
import java.util.Optional;

/**
 * Numerics that differ in scale from row to row, as those of a plain {@code numeric} column may.
 *
 * @param value the number, at a scale that no row exceeds
 * @param scale SQL for the scale that PostgreSQL would give the row
 */
public record MixedScale(TranslatedExpr value, String scale) {
    /** Any exact number in this form. */
    public static MixedScale of(TranslatedExpr number) {
        MixedScale mixed = number.mixed();
        return mixed != null ? mixed : new MixedScale(number, Integer.toString(number.scale()));
    }

    /** A type and a range that hold all these values, if they are numerics and DuckDB has such a type. */
    public static Optional<TranslatedExpr> covering(List<TranslatedExpr> values) {
        List<TranslatedExpr> numbers =
                values.stream().map(TranslatedExpr::byValue).toList();
        if (numbers.stream().anyMatch(number -> number.type() != SqlType.NUMERIC)) {
            return Optional.empty();
        }
        int scale = numbers.stream().mapToInt(TranslatedExpr::scale).max().orElseThrow();
        ValueRange range = numbers.stream()
                .map(TranslatedExpr::range)
                .reduce(ValueRange::hull)
                .orElseThrow();
        int precision = range.digits() + scale;
        return precision > TranslatedExpr.MAX_PRECISION
                ? Optional.empty()
                : Optional.of(TranslatedExpr.numeric("", precision, scale, range));
    }

    /** The number's text, which only the rules that ask for {@link TranslatedExpr#mixed} see as a number. */
    public TranslatedExpr expr() {
        String text = value.withSql(value.as(value.duckDbType())).as("VARCHAR");
        String cut = "rtrim(left(%1$s, length(%1$s) - %2$d + %3$s), '.')".formatted(text, value.scale(), scale);
        return new TranslatedExpr(cut, SqlType.OPAQUE, 0, 0, ValueRange.ANY, Collation.DEFAULT, null, this);
    }
}
