package io.shardline.archiver;

import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.type.ColumnMapping;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A column as one file holds it.
 *
 * @param hash of every value and NULL, in order
 * @param min input text of the least number, date or time other than NaN; null for other types, text form or no value
 * @param nan whether a float column holds NaN, which PostgreSQL sorts above {@code max}
 */
public record FileColumn(
        int id,
        String name,
        String type,
        @Nullable String missing,
        Form form,
        long nulls,
        long hash,
        @Nullable String min,
        @Nullable String max,
        boolean nan) {

    public enum Form {
        /** The Parquet type that other tools expect for {@code type}. */
        NATURAL,
        /** A string that holds PostgreSQL's output text. */
        TEXT
    }

    static FileColumn of(ColumnSpec spec, ColumnMapping mapping, ColumnDigest digest) {
        return new FileColumn(
                spec.id(),
                spec.name(),
                spec.type(),
                spec.missing(),
                mapping.equals(ColumnMapping.TEXT) ? Form.TEXT : Form.NATURAL,
                digest.nulls(),
                digest.hash(),
                mapping.boundText(digest.min()),
                mapping.boundText(digest.max()),
                digest.nan());
    }

    ColumnSpec spec() {
        return new ColumnSpec(id, name, type, form == Form.NATURAL, missing);
    }

    ColumnMapping mapping() throws IOException {
        return form == Form.TEXT
                ? ColumnMapping.TEXT
                : ColumnMapping.natural(type).orElseThrow(() -> new IOException(type + " has no natural form"));
    }
}
