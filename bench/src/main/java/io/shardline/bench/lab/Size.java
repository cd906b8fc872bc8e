package io.shardline.bench.lab;

/** How much data a run uses. Targets are meant for the full size. */
public enum Size {
    TINY(6, 250),
    SMALL(8, 5),
    FULL(24, 1);

    private final int hours;
    private final int divisor;

    Size(int hours, int divisor) {
        this.hours = hours;
        this.divisor = divisor;
    }

    public int hours() {
        return hours;
    }

    /** How many hours of a path that loads rows only warm the service up. */
    public int warmHours() {
        return hours / 4;
    }

    /** Those, and the hours that are timed after them. */
    public int loadedHours() {
        return warmHours() + Math.max(2, hours / 6);
    }

    /** A number of rows at the full size, scaled to this one. */
    public long rows(long full) {
        return Math.max(20, full / divisor);
    }

    /** A number of partitions at the full size, scaled to this one. */
    public int partitions(int full) {
        return this == TINY ? full / 14 : full;
    }
}
