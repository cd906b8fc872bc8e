package io.shardline.lifecycle.schema;

import io.shardline.archiver.ColumnSpec;
import io.shardline.support.Json;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveStore;
import java.util.List;
import java.util.Optional;

/**
 * Tells recovery the last names and first defaults of a table's columns. It lies beside the table's folder, because other
 * programs take every file inside for Parquet.
 */
public record TableNote(String table, List<ColumnSpec> columns) {
    private static final String BESIDE = ".json";

    /** Where earlier releases write the note. We remove it when we write ours, so one that is there is the newer. */
    private static final String INSIDE = "/table.json";

    static TableNote of(ManagedTable table) {
        return new TableNote(
                table.name(), table.shape().stored().stream().map(Column::spec).toList());
    }

    /** Where a folder's note may be, the newer first. */
    public static List<String> keysOf(String folder) {
        return List.of(folder + INSIDE, folder + BESIDE);
    }

    public static Optional<TableNote> read(ArchiveStore store, String folder) {
        return keysOf(folder).stream()
                .flatMap(key -> store.read(key).stream())
                .findFirst()
                .map(json -> Json.read(json, TableNote.class));
    }

    public void write(ArchiveStore store, String folder) {
        store.write(folder + BESIDE, Json.write(this));
        store.delete(folder + INSIDE);
    }

    public static void delete(ArchiveStore store, String folder) {
        keysOf(folder).forEach(store::delete);
    }
}
