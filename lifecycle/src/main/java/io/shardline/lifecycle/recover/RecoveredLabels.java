package io.shardline.lifecycle.recover;

import io.shardline.archiver.ColumnSpec;
import io.shardline.archiver.FileColumn;
import io.shardline.archiver.LabelHistory;
import io.shardline.catalog.Installation;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.stray.StrayFile;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.EnumLabels;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.FileKeys;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes sure that a table reads the enum labels in a found file as the table that wrote it did. */
final class RecoveredLabels {
    private RecoveredLabels() {}

    /**
     * A table that was made anew has the labels as they were last named, and takes over the renames that led there. It
     * cannot if it has files of its own, since those renames would then apply to them too.
     */
    static @Nullable EnumLabels inherit(Sql sql, ManagedTable table, Column column, ColumnSpec noted, StrayFile file) {
        EnumLabels labels = column.labels();
        LabelHistory history = noted.labels();
        // A catalog that was rewound has its type as it was before those renames.
        if (labels == null
                || history == null
                || LabelHistory.continues(column.labelHistory(), history)
                || FileKeys.isFileIn(table.folderIn(Installation.read(sql).id()), file.key())) {
            return labels;
        }
        if (column.labelHistory() != null
                || Segments.all(sql, table.id()).stream().anyMatch(Segment::isFile)) {
            throw Kind.REFUSED.error(
                    "Labels of the files' column %s have been renamed, and %s has files or renames of its own"
                            .formatted(noted.name(), table.name()),
                    "Recover into a new table");
        }
        return labels.withHistory(history);
    }

    /** Fails if the file was written after renames that the table does not know. */
    static void require(ManagedTable table, StrayFile file, List<Integer> columnIds) {
        for (int place = 0; place < columnIds.size(); place++) {
            FileColumn stored = file.info().columns().get(place);
            LabelHistory history = stored.labels();
            Column column = table.shape().column(columnIds.get(place)).orElse(null);
            if (column != null && history != null && !LabelHistory.continues(column.labelHistory(), history)) {
                throw Kind.REFUSED.error(
                        "%s was written after labels of column %s were renamed in these steps: %s"
                                .formatted(file.key(), column.name(), history.renames()),
                        "Make the steps that " + table.name()
                                + " lacks, each in one transaction and a few seconds apart,"
                                + " or recover into a new table");
            }
        }
    }
}
