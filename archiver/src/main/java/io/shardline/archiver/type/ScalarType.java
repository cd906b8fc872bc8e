package io.shardline.archiver.type;

import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;

/**
 * All that is known of a PostgreSQL type with a natural Parquet type.
 *
 * @param cast the type's name in {@code pg_catalog}; it has no modifier, so a cast to it cuts and rounds nothing
 */
record ScalarType(String cast, ColumnLayout layout, Reader reader, Writer writer) {

    interface Reader {
        /** Adds a value in PostgreSQL's binary format, or returns false if the natural type cannot hold it. */
        boolean read(byte[] wire, int at, int length, ValueBuffer into);
    }

    interface Writer {
        /** Writes a value as PostgreSQL's input text. */
        void write(ValueBuffer values, int index, TextBuffer out);
    }
}
