package io.shardline.table.layout;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.Shape;
import io.shardline.table.StatementLogs;
import io.shardline.table.TemplatePartition;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.Shards;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The coordinator's foreign tables for shard tables and runs. */
public final class ForeignTables {
    private ForeignTables() {}

    /**
     * Creates the children's foreign tables, without attaching them. ATTACH wants exactly the root's checks, which
     * printing and parsing them does not always give, and only PostgreSQL 18 has LIKE for foreign tables. So each one
     * inherits its definition from a temporary copy of the root.
     */
    static void create(Sql transaction, ManagedTable table, List<BlockChild> children) {
        if (children.isEmpty()) {
            return;
        }
        String scratch = ManagedTable.DATA + "." + table.row().prefix() + "_scratch";
        TemplatePartition.like(transaction, table.name(), scratch, "");
        for (BlockChild child : children) {
            transaction.execute(
                    "CREATE FOREIGN TABLE %1$s () INHERITS (%2$s) %3$s; ALTER FOREIGN TABLE %1$s NO INHERIT %2$s; %4$s"
                            .formatted(
                                    child.name(), scratch, remoteOf(table, child), pin(child.name(), table.shape())));
            TemplatePartition.dropInvalidChecks(transaction, table, child.name())
                    .ifPresent(transaction::execute);
        }
        transaction.execute("DROP TABLE " + scratch);
        createLogs(transaction, table, children.stream().map(BlockChild::first).toList());
    }

    /** Makes the foreign tables for the statement logs of the servers that hold these segments. */
    public static void createLogs(Sql transaction, ManagedTable table, List<Segment> segments) {
        Map<String, String> schemas = new HashMap<>();
        for (Segment segment : segments) {
            if (segment.isFile()) {
                schemas.put(ArchiveRun.SERVER, ArchiveRun.SCHEMA);
            } else if (!segment.isLocal()) {
                schemas.put(Shards.serverOf(segment.onShard()), ShardTables.schemaOf(segment.name()));
            }
        }
        schemas.forEach((server, schema) -> StatementLogs.createForeignTable(transaction, table, server, schema));
    }

    private static String pin(String foreignTable, Shape shape) {
        return shape.columns().stream()
                .map(column -> "ALTER %s OPTIONS (ADD column_name %s)"
                        .formatted(ident(column.name()), literal(shape.pinnedName(column))))
                .collect(joining(", ", "ALTER FOREIGN TABLE " + foreignTable + " ", ""));
    }

    /** The statements that give columns the remote names that they lack, for the newest foreign tables first. */
    public static List<String> missingPins(Sql sql, ManagedTable table) {
        List<Column> columns = table.shape().columns();
        return sql.texts(
                BlockRelations.WITH_TREE + """
                SELECT format('ALTER FOREIGN TABLE %s %s', ftrelid::regclass, string_agg(format('ALTER %I OPTIONS (%s column_name %L)',
                              attname, CASE WHEN attfdwoptions IS NULL THEN 'ADD' ELSE 'SET' END, pinned), ', '))
                FROM tree JOIN pg_foreign_table ON ftrelid = relid JOIN pg_attribute ON attrelid = ftrelid
                JOIN unnest(?::name[], ?::text[]) wanted (attname, pinned) USING (attname)
                WHERE parent <> ?::oid AND attfdwoptions IS DISTINCT FROM ARRAY['column_name=' || pinned]
                GROUP BY ftrelid ORDER BY ftrelid::regclass::text DESC
                """,
                table.row().root(),
                columns.stream().map(Column::name).toArray(String[]::new),
                columns.stream().map(table.shape()::pinnedName).toArray(String[]::new),
                table.row().root());
    }

    static List<String> oursAmong(Sql sql, List<String> relations) {
        return sql.texts("""
                SELECT name FROM unnest(?::text[]) name
                WHERE (SELECT starts_with(srvname, 'shardline_') FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
                       WHERE ftrelid = name::regclass)
                """, (Object) relations.toArray(String[]::new));
    }

    /** The SERVER clause of a foreign table that reads this run. */
    public static String on(ArchiveRun run) {
        return clause(ArchiveRun.SERVER, ArchiveRun.SCHEMA, run.remoteName());
    }

    private static String remoteOf(ManagedTable table, BlockChild child) {
        Segment segment = child.first();
        if (segment.isFile()) {
            return on(new ArchiveRun.Archived(table.id(), child.range()));
        }
        return clause(
                Shards.serverOf(segment.onShard()),
                ShardTables.schemaOf(segment.name()),
                ShardTables.bareName(segment.name()));
    }

    private static String clause(String server, String schema, String name) {
        return "SERVER %s OPTIONS (schema_name %s, table_name %s)"
                .formatted(ident(server), literal(schema), literal(name));
    }
}
