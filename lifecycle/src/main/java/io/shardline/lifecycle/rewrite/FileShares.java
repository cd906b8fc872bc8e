package io.shardline.lifecycle.rewrite;

import io.shardline.archiver.FileInfo;
import io.shardline.catalog.Block;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import java.util.List;

/** Gives a file that no rewrite has made its place in the catalog. */
public final class FileShares {
    private FileShares() {}

    /** Points the file's partitions at it, and adds to the block those that are missing. */
    public static void place(Sql transaction, Block block, Segment file, List<FileInfo.Share> shares) {
        Partitions.putInFile(
                transaction,
                block,
                file,
                shares.stream().map(FileInfo.Share::from).toList(),
                shares.stream().mapToLong(FileInfo.Share::rows).toArray());
    }
}
