package io.shardline.lifecycle.recover;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.schema.TableNote;
import io.shardline.lifecycle.stray.StrayFile;
import java.util.List;
import java.util.Map;

/**
 * What the store has for a table.
 *
 * @param all the readable files that the catalog did not know
 * @param newest each partition that they hold, in the last file that was written for it, in time order
 * @param unreadable the reason, by key
 */
record FoundFiles(
        String folder, TableNote note, List<StrayFile> all, List<Piece> newest, Map<String, String> unreadable) {
    /** Adjacent partitions of a file. */
    record Piece(StrayFile file, TimeRange range) {}
}
