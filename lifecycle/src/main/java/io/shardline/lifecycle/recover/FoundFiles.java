package io.shardline.lifecycle.recover;

import io.shardline.archiver.FileInfo;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.schema.TableNote;
import java.util.List;
import java.util.Map;

/**
 * What the store has for a table.
 *
 * @param all the readable files that the catalog did not know
 * @param newest the last file written for each range
 * @param unreadable the reason, by key
 */
record FoundFiles(String folder, TableNote note, List<Found> all, List<Found> newest, Map<String, String> unreadable) {
    record Found(String key, long bytes, long crc, FileInfo info) {
        TimeRange range() {
            return new TimeRange(info.from(), info.to());
        }
    }
}
