package io.shardline.lifecycle.erase;

import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.lifecycle.rewrite.RowStaging;
import io.shardline.lifecycle.stray.StrayFile;
import io.shardline.lifecycle.stray.StrayFiles;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.Attachments;
import java.io.IOException;
import java.util.BitSet;

/** Erases rows from files that the catalog does not know. Their other rows may be the only copy, and are kept. */
public record StrayEraser(ArchiveStore store, StrayFiles strays, RowStaging staging, DurableSteps steps) {
    long count(Erasure erasure, String key) {
        return matching(erasure, read(key)).cardinality();
    }

    /** The rows are not the table's, so the summary counts only the files. */
    long erase(Erasure erasure, String key) {
        StrayFile file = read(key);
        BitSet rows = matching(erasure, file);
        if (rows.isEmpty()) {
            return 0;
        }
        ManagedTable table = erasure.table();
        if (!strays.isSuperseded(table, file)) {
            strays.copyPart(table, file, file.ownIds(), file.range(), rows);
        }
        if (strays.knownNames(table).contains(key)) {
            throw Kind.BUSY.error("Another job has just recovered " + key, "Run the erasure again");
        }
        steps.run("delete stray", () -> new Attachments(store).deleteWithFile(key));
        erasure.summary().count("stray files cleared", 1);
        return rows.cardinality();
    }

    private BitSet matching(Erasure erasure, StrayFile file) {
        return store.use(files -> {
            try (LocalFile local = files.open(file.key())) {
                return staging.matching(erasure.table(), local.path(), file.ownIds(), erasure.where());
            }
        });
    }

    private StrayFile read(String key) {
        try {
            return StrayFile.read(store, key);
        } catch (IOException e) {
            throw Kind.DAMAGED.error(
                    "The catalog does not know the file " + key + ", and it cannot be searched: " + e.getMessage(),
                    "Delete it, or move it out of the table's folder");
        }
    }
}
