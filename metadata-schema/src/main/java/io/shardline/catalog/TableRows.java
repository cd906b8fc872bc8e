package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/** Changes the catalog's rows for managed tables. {@link TableRow} reads them. */
public final class TableRows {
    private TableRows() {}

    /**
     * Adds a root that has only its key column, with id 1, and returns the table's id. Its fingerprint matches no root
     * until {@link #takeFingerprint} has run.
     */
    public static int add(Sql transaction, long root, String name, String shape) {
        int id = (int) transaction.number("SELECT nextval(pg_get_serial_sequence('shardline.managed_table', 'id'))");
        transaction.execute("""
                INSERT INTO shardline.managed_table (id, prefix, last_name, shape, fingerprint, last_column_id) OVERRIDING SYSTEM VALUE
                SELECT ?, coalesce(substring(regexp_replace(lower(relname), '[^a-z0-9]+', '_', 'g') FROM '[a-z][a-z0-9_]{0,19}'), 't') || '_' || ?,
                       ?, ?, '', 1
                FROM pg_class WHERE oid = ?::oid
                """, id, id, name, shape, root);
        return id;
    }

    /** Keeps other nodes from changing the table until the transaction ends. */
    public static void lock(Sql transaction, int id) {
        transaction.execute("SELECT FROM shardline.managed_table WHERE id = ? FOR NO KEY UPDATE", id);
    }

    public static int nextColumnId(Sql transaction, int id) {
        return (int) transaction.number(
                "UPDATE shardline.managed_table SET last_column_id = last_column_id + 1 WHERE id = ? RETURNING last_column_id",
                id);
    }

    /** Notes the root's present name and fingerprint, by which a later change of the root is noticed. */
    public static void takeFingerprint(Sql transaction, int id) {
        transaction.execute("""
                UPDATE shardline.managed_table m SET last_name = t.name, fingerprint = shardline.fingerprint(t.root, t.template)
                FROM shardline.rooted_table t WHERE t.id = m.id AND m.id = ?
                """, id);
    }

    public static void addShapeVersion(Sql transaction, int id, String shape) {
        transaction.execute(
                "UPDATE shardline.managed_table SET shape = ?, shape_version = shape_version + 1 WHERE id = ?",
                shape,
                id);
    }

    /** Replaces the shape of this version, and does nothing if the table has a newer version. */
    public static void amendShape(Sql sql, int id, int shapeVersion, String shape) {
        sql.execute(
                "UPDATE shardline.managed_table SET shape = ? WHERE id = ? AND shape_version = ?",
                shape,
                id,
                shapeVersion);
    }

    /** Notes that all shard tables and foreign tables have reached this shape version. */
    public static void markFollowed(Sql sql, int id, int shapeVersion) {
        sql.execute(
                "UPDATE shardline.managed_table SET followed_version = greatest(followed_version, ?) WHERE id = ?",
                shapeVersion,
                id);
    }

    /** Keeps a schema statement until the root has it, and reserves the ids of the columns that it adds. */
    public static void setPendingChange(Sql transaction, int id, String statement, int lastColumnId) {
        transaction.execute(
                "UPDATE shardline.managed_table SET pending_change = ?, last_column_id = greatest(last_column_id, ?) WHERE id = ?",
                statement,
                lastColumnId,
                id);
    }

    /** Returns whether a change was pending. */
    public static boolean clearPendingChange(Sql transaction, int id) {
        return transaction.execute(
                        "UPDATE shardline.managed_table SET pending_change = NULL WHERE id = ? AND pending_change IS NOT NULL",
                        id)
                == 1;
    }
}
