package io.shardline.archiver.type;

import io.shardline.archiver.column.Layout;
import io.shardline.archiver.column.Values;
import io.shardline.archiver.text.TextBuffer;

/**
 * All that is known of a PostgreSQL type with a natural Parquet type.
 *
 * @param cast the type's name in {@code pg_catalog}; it has no modifier, so a cast to it cuts and rounds nothing
 */
record ScalarType(String cast, Layout layout, Reader reader, Writer writer) {

    interface Reader {
        /** Adds a value in PostgreSQL's binary format, or returns false if the natural type cannot hold it. */
        boolean read(byte[] wire, int at, int length, Values into);
    }

    interface Writer {
        /** Writes a value as PostgreSQL's input text. */
        void write(Values values, int index, TextBuffer out);
    }
}
