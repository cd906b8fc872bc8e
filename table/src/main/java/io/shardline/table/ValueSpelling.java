package io.shardline.table;

import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.TypeSpelling;
import io.shardline.catalog.sql.Sql;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Text that shards and files may hold for a composite or a range, and what it stood for when it was written. PostgreSQL
 * lets a composite's place pass to another attribute, and the label of an enum inside to another value. Columns with
 * {@link EnumLabels} have no spellings, because their text follows a rename.
 *
 * @param passedOn whether it stands for something else now, so that stored values would read wrongly
 */
public record ValueSpelling(int columnId, long type, String text, String meaning, boolean passedOn) {
    /** The earlier spellings of these columns, and those that their types have now. */
    static List<ValueSpelling> read(Sql sql, String root, List<Column> columns, List<ValueSpelling> earlier) {
        Map<Integer, Integer> ids =
                columns.stream().filter(column -> column.labels() == null).collect(toMap(Column::attnum, Column::id));
        Map<List<Object>, ValueSpelling> all = new LinkedHashMap<>();
        // An earlier spelling that no type has any more fails when it is read, so it does not count as passed on.
        earlier.stream()
                .filter(old -> ids.containsValue(old.columnId))
                .forEach(old -> all.put(old.key(), old.withPassedOn(false)));
        for (TypeSpelling found : TypeSpelling.of(sql, root)) {
            Integer id = ids.get(found.attnum());
            if (id != null) {
                ValueSpelling now = new ValueSpelling(id, found.type(), found.text(), found.meaning(), false);
                all.merge(now.key(), now, (old, ignored) -> old.withPassedOn(!old.meaning.equals(now.meaning)));
            }
        }
        return List.copyOf(all.values());
    }

    private List<Object> key() {
        return List.of(columnId, type, text);
    }

    private ValueSpelling withPassedOn(boolean newPassedOn) {
        return new ValueSpelling(columnId, type, text, meaning, newPassedOn);
    }
}
