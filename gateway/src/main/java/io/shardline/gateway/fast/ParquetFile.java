package io.shardline.gateway.fast;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.FileInfo;
import io.shardline.archiver.store.LocalFile;
import io.shardline.gateway.rules.Decline;
import io.shardline.gateway.rules.Literals;
import io.shardline.gateway.rules.Range;
import io.shardline.gateway.rules.Type;
import io.shardline.lifecycle.archive.ArchiveReader;
import io.shardline.lifecycle.archive.ArchivedFile;
import io.shardline.lifecycle.table.Column;
import java.util.List;
import java.util.function.Supplier;

/**
 * A file to read: one of the archive, or an export of late rows.
 *
 * @param columnIds the id of each of the file's columns, in order
 */
public record ParquetFile(FileInfo info, List<Integer> columnIds, long bytes, Supplier<LocalFile> opener) {
    public static ParquetFile of(ArchivedFile file, ArchiveReader reader) {
        return new ParquetFile(file.info(), file.columnIds(), file.bytes(), () -> reader.open(file));
    }

    /** Bounds on the column's values in this file, NULL aside. */
    public Range range(Column column) {
        int position = columnIds.indexOf(column.id());
        if (position < 0) {
            return Range.ANY;
        }
        FileColumn stored = info.columns().get(position);
        if (stored.nulls() == info.rows()) {
            return Range.of(0, 0);
        }
        if (stored.min() == null || stored.nan()) {
            return Range.ANY;
        }
        try {
            Type type = Type.named(stored.type());
            return Literals.read(stored.min(), type)
                    .range()
                    .hull(Literals.read(stored.max(), type).range());
        } catch (Decline e) {
            return Range.ANY;
        }
    }

    /** Equal for files that DuckDB can read as one list, which it does by column name. */
    List<Object> layout() {
        return List.of(
                columnIds,
                info.columns().stream()
                        .map(column -> List.of(column.name(), column.type(), column.form()))
                        .toList());
    }
}
