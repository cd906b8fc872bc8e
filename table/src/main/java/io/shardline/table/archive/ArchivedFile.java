package io.shardline.table.archive;

import io.shardline.archiver.FileInfo;
import java.util.List;

/**
 * A Parquet file as the catalog describes it.
 *
 * @param columnIds the id of each of the file's columns, in order; use these and not the ids in {@code info}
 */
public record ArchivedFile(long id, String key, long bytes, long crc, FileInfo info, List<Integer> columnIds) {}
