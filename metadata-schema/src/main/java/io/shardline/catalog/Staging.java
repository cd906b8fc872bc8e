package io.shardline.catalog;

/**
 * The record that a partition's successor is complete, so that only the swap is left to do.
 *
 * @param lateRows how many late rows the successor took in; only a file's successor takes any
 */
public record Staging(Proof proof, long lateRows) {
    /** What the swap checks to know that the successor still has all the partition's rows. */
    public enum Proof {
        /** The source is a file, and its late rows must be just those that the successor took in. */
        LATE_ROWS,
        /** The source is a table, and the write detector that was armed on it before the copy must be silent. */
        WRITE_DETECTOR,
        /** The source is a table that was never read, and its guard on the coordinator must have seen no insert. */
        GUARD
    }
}
