package io.shardline.gateway.engine;

import io.shardline.gateway.fast.ParquetFile;
import io.shardline.gateway.rules.Range;
import io.shardline.lifecycle.table.Column;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Cuts files into batches that are read in turn: a reader that stops early opens few, and few are pinned at once. */
final class Batches {
    private static final int MAX_FILES = 256;
    private static final long MAX_BYTES = 256 << 20;
    /** A batch in key order is sorted as a whole. */
    private static final long MAX_SORTED_BYTES = 16 << 20;

    private Batches() {}

    static List<List<ParquetFile>> unordered(List<ParquetFile> files, int firstSize) {
        return pack(files.stream().map(List::of).toList(), firstSize, MAX_BYTES);
    }

    /** All keys of a batch come before those of the next. Files overlap only where there are late rows. */
    static List<List<ParquetFile>> inKeyOrder(List<ParquetFile> files, Column key, boolean descending) {
        record Keyed(ParquetFile file, Range keys) {}
        Comparator<Keyed> order = descending
                ? Comparator.comparing((Keyed keyed) -> keyed.keys().max()).reversed()
                : Comparator.comparing(keyed -> keyed.keys().min());
        List<List<ParquetFile>> clusters = new ArrayList<>();
        Range covered = Range.ANY;
        for (Keyed next : files.stream()
                .map(file -> new Keyed(file, file.range(key)))
                .sorted(order)
                .toList()) {
            if (clusters.isEmpty() || !covered.overlaps(next.keys())) {
                clusters.add(new ArrayList<>());
                covered = next.keys();
            }
            clusters.get(clusters.size() - 1).add(next.file());
            covered = covered.hull(next.keys());
        }
        return pack(clusters, 1, MAX_SORTED_BYTES);
    }

    /** Each batch may have four times the files of the one before. A cluster is never cut. */
    private static List<List<ParquetFile>> pack(List<List<ParquetFile>> clusters, int firstSize, long maxBytes) {
        List<List<ParquetFile>> batches = new ArrayList<>();
        List<ParquetFile> batch = new ArrayList<>();
        int size = Math.min(firstSize, MAX_FILES);
        long bytes = 0;
        for (List<ParquetFile> cluster : clusters) {
            long more = cluster.stream().mapToLong(ParquetFile::bytes).sum();
            if (!batch.isEmpty() && (batch.size() >= size || bytes + more > maxBytes)) {
                batches.add(batch);
                batch = new ArrayList<>();
                size = Math.min(size * 4, MAX_FILES);
                bytes = 0;
            }
            batch.addAll(cluster);
            bytes += more;
        }
        if (!batch.isEmpty()) {
            batches.add(batch);
        }
        return batches;
    }
}
