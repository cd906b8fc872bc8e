package io.shardline.archiver.type;

import static java.util.Objects.requireNonNull;

import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of a PostgreSQL type with a natural Parquet type.
 *
 * @param cast the type that a value is cast to, so that it arrives in the binary format that the reader expects
 * @param unfit null if the natural type holds every value
 */
record ScalarType(
        PgType cast,
        ColumnLayout layout,
        Reader reader,
        Writer writer,
        @Nullable Printer unfit) {
    interface Reader {
        /** Adds a value in PostgreSQL's binary format, or adds nothing and returns false if the type cannot hold it. */
        boolean read(byte[] wire, int at, int length, ValueBuffer into);
    }

    interface Writer {
        /** Writes a value as PostgreSQL's input text. */
        void write(ValueBuffer values, int index, TextBuffer out);
    }

    interface Printer {
        /** The input text of a value in PostgreSQL's binary format. */
        String print(byte[] wire, int at, int length);
    }

    ScalarType printing(Printer printer) {
        return new ScalarType(cast, layout, reader, writer, printer);
    }

    /** Writes any value in the binary format as input text. */
    void print(byte[] wire, int at, int length, TextBuffer out) {
        ValueBuffer value = new ValueBuffer(layout.isBinary(), 1, length);
        if (reader.read(wire, at, length, value)) {
            writer.write(value, 0, out);
        } else {
            out.text(requireNonNull(unfit).print(wire, at, length));
        }
    }
}
