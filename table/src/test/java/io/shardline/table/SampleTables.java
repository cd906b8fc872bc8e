package io.shardline.table;

import io.shardline.catalog.TableRow;
import io.shardline.support.Json;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import io.shardline.table.RelationDefinition.Index;
import java.util.List;

/** Tables for tests that need no server. */
public final class SampleTables {
    private SampleTables() {}

    /** A table with these remote columns, whose names end in their ids. The first one is the key. */
    public static ManagedTable of(List<Field> fields, List<Check> checks, List<Index> indexes) {
        List<Column> columns = fields.stream().map(SampleTables::columnOf).toList();
        Shape shape = new Shape(
                KeyType.TIMESTAMPTZ, 1, columns, new RelationDefinition(fields, checks, indexes), List.of(), List.of());
        return new ManagedTable(
                new TableRow(7, "events_7", "public.events", 1, Json.write(shape), 1, true, 1, null, null), shape);
    }

    public static Field key() {
        return field("ts", 1, "timestamp with time zone").with(true, null);
    }

    public static Field field(String name, int id, String type) {
        return new Field(Column.remoteName(name, id), id, type, true, null, false, Column.Generation.NONE, null, null);
    }

    private static Column columnOf(Field field) {
        String name = field.name().substring(0, field.name().lastIndexOf('#'));
        return new Column(
                field.attnum(),
                name,
                field.attnum(),
                field.name(),
                field.type(),
                true,
                null,
                field.generation(),
                field.missing());
    }
}
