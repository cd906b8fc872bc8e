package io.shardline.archiver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ChunkCursor;
import io.shardline.archiver.text.CopyTextWriter;
import io.shardline.archiver.type.ColumnMapping;
import io.shardline.archiver.type.SideColumn;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a file back into rows for {@code COPY FROM}. */
public final class RowReader {
    private RowReader() {}

    /**
     * Writes the wanted columns in COPY's text format, as UTF-8. One that the file lacks gets its {@code missing} text.
     *
     * @param fileIds the id to use for each column of the file, in order
     * @param span the rows to write; null for all
     * @return the number of rows
     */
    public static long copyText(
            Path file, List<Integer> fileIds, KeyColumn.@Nullable Span span, List<ColumnSpec> wanted, OutputStream out)
            throws IOException {
        try (ArchiveFile archive = ArchiveFile.open(file)) {
            archive.requireIds(fileIds);
            CopyTextWriter writer = new CopyTextWriter(out);
            long written = 0;
            for (int group = 0; group < archive.groups(); group++) {
                int[] rows = archive.rowsIn(group, fileIds, span);
                Field[] fields = new Field[rows.length == 0 ? 0 : wanted.size()];
                for (int i = 0; i < fields.length; i++) {
                    int column = fileIds.indexOf(wanted.get(i).id());
                    fields[i] =
                            column < 0 ? missing(wanted.get(i)) : stored(archive, group, column, rows, wanted.get(i));
                }
                for (int row = 0; row < rows.length; row++) {
                    for (Field field : fields) {
                        field.writeNext(writer);
                    }
                    writer.endRow();
                }
                written += rows.length;
            }
            writer.flush();
            return written;
        }
    }

    private static Field stored(ArchiveFile archive, int group, int column, int[] rows, ColumnSpec wanted)
            throws IOException {
        FileSchema schema = archive.schema();
        ColumnMapping mapping = schema.mapping(column);
        ChunkCursor values = cursor(archive, group, column, rows);
        Relabelling relabelling = archive.info().columns().get(column).relabellingTo(wanted);
        if (!relabelling.isEmpty()) {
            return writer -> relabelling.writeNext(values, writer);
        }
        Field field = writer -> mapping.writeNext(values, writer);
        int scaleLeaf = schema.leafOf(column, SideColumn.SCALE);
        ChunkCursor scales = scaleLeaf < 0 ? null : cursor(archive, group, scaleLeaf, rows);
        if (scales != null) {
            field = withScales(mapping, values, scales);
        }
        return archive.info().columns().get(column).hasExactValues()
                ? withExact(
                        field, cursor(archive, group, schema.leafOf(column, SideColumn.EXACT), rows), values, scales)
                : field;
    }

    private static Field withScales(ColumnMapping mapping, ChunkCursor values, ChunkCursor scales) {
        return writer -> {
            if (scales.nextLevel() == Chunk.NULL) {
                mapping.writeNext(values, writer);
            } else {
                mapping.writeNext(values, (int) scales.values().number(scales.nextValue()), writer);
            }
        };
    }

    private static Field withExact(Field usual, ChunkCursor exact, ChunkCursor values, @Nullable ChunkCursor scales) {
        return writer -> {
            if (!exact.hasValue()) {
                exact.skip();
                usual.writeNext(writer);
                return;
            }
            ColumnMapping.TEXT.writeNext(exact, writer);
            values.skip();
            if (scales != null) {
                scales.skip();
            }
        };
    }

    private static ChunkCursor cursor(ArchiveFile archive, int group, int leaf, int[] rows) throws IOException {
        Chunk all = archive.read(group, leaf);
        return new ChunkCursor(rows.length == archive.rows(group) ? all : all.select(rows));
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
