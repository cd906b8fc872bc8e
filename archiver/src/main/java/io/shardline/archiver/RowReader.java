package io.shardline.archiver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.column.ChunkCursor;
import io.shardline.archiver.text.CopyTextWriter;
import io.shardline.archiver.type.ColumnMapping;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;

/** Turns a file back into rows for {@code COPY FROM}. */
public final class RowReader {
    private RowReader() {}

    /**
     * Writes the wanted columns in COPY's text format, as UTF-8. One that the file lacks gets its {@code missing} text.
     *
     * @param fileIds the id to use for each column of the file, in order
     * @return the number of rows
     */
    public static long copyText(Path file, List<Integer> fileIds, List<ColumnSpec> wanted, OutputStream out)
            throws IOException {
        try (ArchiveFile archive = ArchiveFile.open(file)) {
            if (fileIds.size() != archive.info().columns().size()) {
                throw new IOException(
                        file + " has " + archive.info().columns().size() + " columns instead of " + fileIds.size());
            }
            CopyTextWriter writer = new CopyTextWriter(out);
            for (int group = 0; group < archive.groups(); group++) {
                Field[] fields = new Field[wanted.size()];
                for (int i = 0; i < fields.length; i++) {
                    int column = fileIds.indexOf(wanted.get(i).id());
                    fields[i] = column < 0 ? missing(wanted.get(i)) : stored(archive, group, column);
                }
                for (long row = archive.rows(group); row > 0; row--) {
                    for (Field field : fields) {
                        field.writeNext(writer);
                    }
                    writer.endRow();
                }
            }
            writer.flush();
            return archive.info().rows();
        }
    }

    private static Field stored(ArchiveFile archive, int group, int column) throws IOException {
        ColumnMapping mapping = archive.mapping(column);
        ChunkCursor cursor = new ChunkCursor(archive.read(group, column));
        return writer -> mapping.writeNext(cursor, writer);
    }

    private static Field missing(ColumnSpec column) {
        if (column.missing() == null) {
            return CopyTextWriter::nullField;
        }
        byte[] text = column.missing().getBytes(UTF_8);
        return writer -> writer.field(text, 0, text.length);
    }

    private interface Field {
        void writeNext(CopyTextWriter writer) throws IOException;
    }
}
