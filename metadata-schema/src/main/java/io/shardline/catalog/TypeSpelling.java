package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

/**
 * A text that stands for a value of the user's own type now, such as an enum's label.
 *
 * @param meaning identifies the value, or the attributes, that the text stands for
 */
public record TypeSpelling(int attnum, long type, String text, String meaning) {
    /** The spellings of every type that the relation's columns use. */
    public static List<TypeSpelling> of(Sql sql, String relation) {
        return sql.list(
                "SELECT * FROM shardline.spellings(?::regclass) ORDER BY 1, 2, 3",
                row -> new TypeSpelling(
                        row.integer("attnum"), row.number("type"), row.text("spelling"), row.text("meaning")),
                relation);
    }
}
