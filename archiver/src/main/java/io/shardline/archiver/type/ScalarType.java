package io.shardline.archiver.type;

import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;

/**
 * All that is known of a PostgreSQL type with a natural Parquet type.
 *
 * @param cast the type that a value is cast to, so that it arrives in the binary format that the reader expects
 */
record ScalarType(PgType cast, ColumnLayout layout, Reader reader, Writer writer) {

    interface Reader {
        /** Adds a value in PostgreSQL's binary format, or returns false if the natural type cannot hold it. */
        boolean read(byte[] wire, int at, int length, ValueBuffer into);
    }

    interface Writer {
        /** Writes a value as PostgreSQL's input text. */
        void write(ValueBuffer values, int index, TextBuffer out);
    }
}
