package io.shardline.lifecycle.adopt;

import io.shardline.catalog.TimeRange;

/**
 * A table that holds rows today: a partition, or the plain table itself.
 *
 * @param openStart whether the start is one that we chose, since it had none
 * @param openEnd the same for the end
 */
record LeafTable(long oid, String name, TimeRange range, boolean openStart, boolean openEnd) {

    /** Whether its own bounds already keep its rows in the range. */
    boolean isBounded() {
        return !openStart && !openEnd;
    }
}
