package io.shardline.archiver;

import io.shardline.archiver.type.ColumnMapping;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table, as it is now.
 *
 * @param type as {@code format_type} prints it
 * @param builtin false for enums, domains, composites and extension types, whatever they are called
 * @param missing the text that the column has in rows older than itself
 */
public record ColumnSpec(
        int id,
        String name,
        String type,
        boolean builtin,
        @Nullable String missing) {
    ColumnMapping mapping() {
        return builtin ? ColumnMapping.natural(type).orElse(ColumnMapping.TEXT) : ColumnMapping.TEXT;
    }
}
