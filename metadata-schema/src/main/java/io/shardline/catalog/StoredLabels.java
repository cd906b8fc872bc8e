package io.shardline.catalog;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.sql.Sql;
import java.util.Map;

/** The labels under which a table's enum values are stored. The root's guards compare them with the present ones. */
public final class StoredLabels {
    private StoredLabels() {}

    private record Rename(long type, String from, String to) {}

    /** Whether a label has been renamed or passed on, and no node has recorded that yet. */
    public static boolean anyRenamed(Sql sql, int tableId) {
        return sql.test("SELECT EXISTS (SELECT FROM shardline.enum_value WHERE table_id = ? AND relabelled)", tableId);
    }

    /** A condition that fails, as a statement on the root would, until a node has recorded a rename. */
    public static String guard(int tableId) {
        return "shardline.require_labels(" + tableId + ")";
    }

    /** Notes the present labels in place of the renamed ones. Returns, by the type's oid, the new label for each old one. */
    public static Map<Long, Map<String, String>> takeRenames(Sql transaction, int tableId) {
        return transaction
                .list("""
                        UPDATE shardline.enum_label l SET label = present FROM shardline.enum_value v
                        WHERE v.table_id = ? AND stored <> present AND (l.table_id, l.value, l.label) = (v.table_id, v.value, stored)
                        RETURNING v.type, stored, present
                        """, row -> new Rename(row.number("type"), row.text("stored"), row.text("present")), tableId)
                .stream()
                .distinct()
                .collect(groupingBy(Rename::type, toMap(Rename::from, Rename::to)));
    }

    /** Notes the labels of values that are new to the root, and forgets the types that it no longer uses. */
    public static void note(Sql transaction, int tableId, String root) {
        transaction.execute("""
                WITH used AS (SELECT DISTINCT type FROM shardline.spellings(?::regclass)),
                     unused AS (DELETE FROM shardline.enum_label WHERE table_id = ? AND type NOT IN (TABLE used))
                INSERT INTO shardline.enum_label
                SELECT ?, type, e.oid, enumlabel FROM used JOIN pg_enum e ON enumtypid = type
                WHERE e.oid NOT IN (SELECT value FROM shardline.enum_label WHERE table_id = ?)
                """, root, tableId, tableId, tableId);
    }

    /** A restored database gives all values new oids, so what was noted means nothing in it. */
    public static void forget(Sql transaction, int tableId) {
        transaction.execute("DELETE FROM shardline.enum_label WHERE table_id = ?", tableId);
    }
}
