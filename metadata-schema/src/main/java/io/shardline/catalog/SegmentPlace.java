package io.shardline.catalog;

/** Where a segment is kept. */
public sealed interface SegmentPlace {
    SegmentPlace STORE = new InStore();

    /** The segment is a Parquet file in the store. */
    record InStore() implements SegmentPlace {}

    /** The segment is a table on this shard. */
    record OnShard(String shard) implements SegmentPlace {}
}
