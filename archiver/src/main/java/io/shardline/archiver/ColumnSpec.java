package io.shardline.archiver;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.shardline.archiver.type.ColumnMapping;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table, as it is now.
 *
 * @param type as {@code format_type} prints it
 * @param builtin false for enums, composites and extension types, whatever they are called; a domain passes for its base
 * @param missing the text that the column has in rows older than itself
 * @param labels null unless it holds an enum of which a label has been renamed
 */
public record ColumnSpec(
        int id,
        String name,
        String type,
        boolean builtin,
        @Nullable String missing,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable LabelHistory labels) {
    public ColumnSpec(int id, String name, String type, boolean builtin, @Nullable String missing) {
        this(id, name, type, builtin, missing, null);
    }

    ColumnMapping mapping() {
        return builtin ? ColumnMapping.natural(type).orElse(ColumnMapping.TEXT) : ColumnMapping.TEXT;
    }
}
