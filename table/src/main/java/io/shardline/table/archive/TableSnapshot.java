package io.shardline.table.archive;

import io.shardline.catalog.TimeRange;
import io.shardline.table.ManagedTable;
import java.util.List;

/**
 * Where the rows of a range were at one moment. Each row is in exactly one split.
 *
 * <p>A file never changes, but a fold takes rows out of the late table. So read late rows in the same database snapshot,
 * or check afterwards that the range still has the same files.
 *
 * @param table has that moment's shape or a later one; the rest of its row may be older
 * @param version that moment, as pg_snapshot text
 * @param splits in time order, with late rows after their file
 */
public record TableSnapshot(ManagedTable table, String version, List<Split> splits) {
    public List<Split.InFile> files() {
        return only(Split.InFile.class);
    }

    public List<Split.Late> late() {
        return only(Split.Late.class);
    }

    public List<Split.OnShard> shardTables() {
        return only(Split.OnShard.class);
    }

    /** SQL to follow FROM, for the late rows of a range that this snapshot shows. It ends in a WHERE clause. */
    public String lateRows(TimeRange range) {
        return LateTable.shownBy(table, range, version);
    }

    /** Whether files cover all of the range. */
    public boolean isInFiles(TimeRange range) {
        return TimeRange.joined(files().stream().map(Split::range).toList()).stream()
                .anyMatch(covered -> covered.covers(range));
    }

    private <T extends Split> List<T> only(Class<T> kind) {
        return splits.stream().filter(kind::isInstance).map(kind::cast).toList();
    }
}
