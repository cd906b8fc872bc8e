package io.shardline.lifecycle.schema;

import io.shardline.archiver.ColumnSpec;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import java.util.List;

/** Kept beside a table's files, so that recovery knows the columns' last names and first defaults. */
public record TableNote(String table, List<ColumnSpec> columns) {
    public static final String FILE = "table.json";

    static TableNote of(ManagedTable table) {
        return new TableNote(
                table.name(), table.shape().stored().stream().map(Column::spec).toList());
    }
}
