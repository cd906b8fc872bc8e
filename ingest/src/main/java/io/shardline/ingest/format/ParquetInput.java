package io.shardline.ingest.format;

import io.shardline.archiver.input.ParquetRecords;
import io.shardline.archiver.input.RecordTooLarge;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A Parquet file's records, within an input's allowance for long rows. */
final class ParquetInput implements Closeable {
    private final Path file;
    private final RowLimit.Allowance allowance;
    private @Nullable ParquetRecords records;
    private List<String> selected = List.of();
    private long read;

    ParquetInput(Path file, RowLimit.Allowance allowance) {
        this.file = file;
        this.allowance = allowance;
    }

    ParquetRecords records() throws IOException {
        if (records == null) {
            records = ParquetRecords.open(file, allowance.characters());
        }
        return records;
    }

    void select(List<String> columns) throws IOException {
        selected = columns;
        records().select(columns);
    }

    /** The next record's values, or null at the end. */
    @Nullable
    List<@Nullable Object> next(long position) throws IOException {
        try {
            List<@Nullable Object> values = records().next();
            read++;
            return values;
        } catch (RecordTooLarge e) {
            if (!allowance.canGrow()) {
                throw InputTooLarge.row(position, allowance.characters(), "Raise ingest.max-line");
            }
            reopenForLongRows();
            return next(position);
        }
    }

    /** The file is closed during the wait, so that its pages take no memory. */
    private void reopenForLongRows() throws IOException {
        close();
        allowance.grow();
        select(selected);
        for (long skipped = 0; skipped < read; skipped++) {
            records().next();
        }
    }

    @Override
    public void close() throws IOException {
        if (records != null) {
            records.close();
            records = null;
        }
    }
}
