package io.shardline.table;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.sql.Sql;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Text that shards and files may hold for a value of the user's own type, and what it stood for when it was written.
 * PostgreSQL lets an enum's label pass to another value, and a composite's place to another attribute.
 *
 * @param passedOn whether it stands for something else now, so that stored values would read wrongly
 */
public record ValueSpelling(int columnId, long type, String text, String meaning, boolean passedOn) {
    /** The earlier spellings of these columns, and those that their types have now. */
    static List<ValueSpelling> read(Sql sql, String root, List<Column> columns, List<ValueSpelling> earlier) {
        Map<Integer, Integer> ids = columns.stream().collect(toMap(Column::attnum, Column::id));
        Map<List<Object>, ValueSpelling> all = new LinkedHashMap<>();
        earlier.stream()
                .filter(old -> ids.containsValue(old.columnId))
                .forEach(old -> all.put(old.key(), old.judgedBy(old)));
        sql.list(
                        "SELECT * FROM shardline.spellings(?::regclass) ORDER BY 1, 2, 3",
                        row -> new ValueSpelling(
                                requireNonNull(ids.get(row.integer("attnum"))),
                                row.number("type"),
                                row.text("spelling"),
                                row.text("meaning"),
                                false),
                        root)
                .forEach(now -> all.merge(now.key(), now, ValueSpelling::judgedBy));
        return List.copyOf(all.values());
    }

    private List<Object> key() {
        return List.of(columnId, type, text);
    }

    private ValueSpelling judgedBy(ValueSpelling now) {
        return new ValueSpelling(columnId, type, text, meaning, !meaning.equals(now.meaning));
    }
}
