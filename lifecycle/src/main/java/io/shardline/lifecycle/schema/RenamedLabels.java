package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.archiver.Relabelling;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.EnumLabels;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RelationDefinition.Field;
import java.util.ArrayList;
import java.util.List;

/** A column of a shard table, or of the late table, whose name shows that it holds an enum's earlier labels. */
record RenamedLabels(Field stored, Column column, Relabelling relabelling) {
    static List<RenamedLabels> in(RelationDefinition actual, ManagedTable table) {
        List<RenamedLabels> found = new ArrayList<>();
        for (Column column : table.shape().columns()) {
            EnumLabels labels = column.labels();
            for (Field field : actual.fields()) {
                if (labels != null
                        && field.name().endsWith("#" + column.id())
                        && !field.name().equals(column.remoteName())) {
                    found.add(new RenamedLabels(field, column, since(field, column, labels, table)));
                }
            }
        }
        return found;
    }

    private static Relabelling since(Field field, Column column, EnumLabels labels, ManagedTable table) {
        Integer renames = labels.formerNames().get(field.name());
        if (renames == null) {
            throw Kind.REFUSED.error(
                    "A shard holds column %s of %s under labels that were renamed after this coordinator's backup was taken"
                            .formatted(column.name(), table.name()),
                    "Restore a newer backup, or rename the enum's labels here as they were renamed then");
        }
        // A column that has the enum's own type holds values, which a rename does not change.
        return field.builtin() ? labels.history().after(renames) : Relabelling.NONE;
    }

    /** The clause of ALTER TABLE that gives the column its new name. */
    String renameClause() {
        return "RENAME " + ident(stored.name()) + " TO " + ident(column.remoteName());
    }

    /** SQL for the column's text under the present labels, once it has its new name. */
    String presentText() {
        String value = ident(column.remoteName());
        String replacements = literal(Json.write(relabelling.replacements())) + "::jsonb";
        if (relabelling.isEmpty()) {
            return value;
        }
        return relabelling.array()
                ? "(SELECT string_agg(coalesce(%s ->> token[1], token[1]), '' ORDER BY place) FROM regexp_matches(%s COLLATE \"C\", %s, 'g') WITH ORDINALITY t (token, place))"
                        .formatted(replacements, value, literal(Relabelling.ARRAY_TOKEN))
                : "coalesce(%1$s ->> %2$s, %2$s)".formatted(replacements, value);
    }
}
