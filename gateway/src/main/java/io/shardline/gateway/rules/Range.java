package io.shardline.gateway.rules;

import java.math.BigDecimal;

/** Bounds, both included, on a number, on a date in days or on a time in microseconds, each since 1970. */
public record Range(BigDecimal min, BigDecimal max) {
    private static final BigDecimal BEYOND_FLOATS = BigDecimal.TEN.pow(400);

    /** Nothing is known. A float may even be infinite or NaN. */
    public static final Range ANY = new Range(BEYOND_FLOATS.negate(), BEYOND_FLOATS);

    public static Range of(long min, long max) {
        return new Range(BigDecimal.valueOf(min), BigDecimal.valueOf(max));
    }

    public static Range point(BigDecimal value) {
        return new Range(value, value);
    }

    public Range hull(Range other) {
        return new Range(min.min(other.min), max.max(other.max));
    }

    public Range intersect(Range other) {
        return new Range(/* min= */ min.max(other.min), /* max= */ max.min(other.max));
    }

    public boolean isEmpty() {
        return min.compareTo(max) > 0;
    }

    public boolean overlaps(Range other) {
        return !intersect(other).isEmpty();
    }

    boolean isWithin(Range other) {
        return min.compareTo(other.min) >= 0 && max.compareTo(other.max) <= 0;
    }

    boolean includes(long value) {
        return of(value, value).isWithin(this);
    }

    BigDecimal magnitude() {
        return min.abs().max(max.abs());
    }

    /** How many digits stand before the decimal point. */
    int digits() {
        BigDecimal largest = magnitude();
        return Math.max(1, largest.precision() - largest.scale());
    }

    Range negate() {
        return new Range(max.negate(), min.negate());
    }

    Range plus(Range other) {
        return new Range(min.add(other.min), max.add(other.max));
    }

    Range times(Range other) {
        return point(min.multiply(other.min))
                .hull(point(min.multiply(other.max)))
                .hull(point(max.multiply(other.min)))
                .hull(point(max.multiply(other.max)));
    }

    /** From minus to plus the magnitude. */
    Range symmetric() {
        return hull(negate());
    }
}
