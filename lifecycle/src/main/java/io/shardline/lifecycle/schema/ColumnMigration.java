package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Quote;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.rewrite.RowCopier;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.shard.ShardEnums;
import io.shardline.table.shard.ShardGuards;
import io.shardline.table.shard.ShardTables;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** One transaction that gives a shard table, or the late table, the columns and checks of a shape. It can be repeated. */
final class ColumnMigration {
    private final Sql transaction;
    private final ArchiveStore store;
    private final ManagedTable table;
    private final String name;

    private ColumnMigration(Sql transaction, ArchiveStore store, ManagedTable table, String name) {
        this.transaction = transaction;
        this.store = store;
        this.table = table;
        this.name = name;
    }

    static void ofShardTable(Sql onShard, ArchiveStore store, ManagedTable table, Segment segment) {
        new ColumnMigration(onShard, store, table, segment.name()).migrateShardTable(segment);
    }

    static void ofLateTable(Sql onCoordinator, ArchiveStore store, ManagedTable table) {
        new ColumnMigration(onCoordinator, store, table, table.lateTable()).migrateLateTable();
    }

    private void migrateShardTable(Segment segment) {
        if (!lockIfBehind()) {
            return;
        }
        List<RenamedLabels> renamed = renameRelabelled();
        ShapeDifference difference = difference(renamed);
        if (difference.rewritesRows()) {
            ShardEnums.requireRenamed(transaction, table, name);
            reload(keptColumns(difference.actual()), renamed, load -> {
                transaction.execute("DROP TABLE " + name);
                ShardTables.create(transaction, table, segment, load);
            });
            return;
        }
        ShardGuards.release(transaction, segment);
        dropSurplusIndexes();
        alter(difference.changes());
        alter(difference.addedChecks());
        ShardGuards.install(transaction, table, segment);
        transaction.execute(ShardTables.stamp(table, name));
    }

    private void migrateLateTable() {
        if (!lockIfBehind()) {
            return;
        }
        List<RenamedLabels> renamed = renameRelabelled();
        ShapeDifference difference = difference(renamed);
        // Values change their labels before any of them is cast to the enum.
        alter(difference.droppedChecks());
        if (!renamed.isEmpty()) {
            reloadLateRows(renamed);
        }
        alter(difference.columnChanges());
        if (difference.changesTypes()) {
            reloadLateRows(List.of());
        }
        alter(difference.addedChecks());
        transaction.execute(ShardTables.stamp(table, name));
    }

    private void reloadLateRows(List<RenamedLabels> renamed) {
        List<String> columns = RelationDefinition.of(transaction, name).fields().stream()
                .filter(field -> field.generation() == Column.Generation.NONE)
                .map(RelationDefinition.Field::name)
                .toList();
        reload(columns, renamed, load -> {
            transaction.execute("TRUNCATE " + name);
            load.run();
        });
    }

    /** Gives the columns that hold earlier labels their new names. Their rows must follow in this transaction. */
    private List<RenamedLabels> renameRelabelled() {
        List<RenamedLabels> renamed = RenamedLabels.in(RelationDefinition.of(transaction, name), table);
        alter(renamed.stream().map(RenamedLabels::renameClause).toList());
        return renamed;
    }

    /** Looks again under the lock, since another node may have done the work meanwhile. */
    private boolean lockIfBehind() {
        if (!isBehind()) {
            return false;
        }
        TableLocks.displaceVacuum(transaction, name);
        return isBehind();
    }

    private boolean isBehind() {
        return ShardTables.versionOf(transaction, name) < table.row().shapeVersion();
    }

    private ShapeDifference difference(List<RenamedLabels> renamed) {
        return new ShapeDifference(
                RelationDefinition.of(transaction, name), table.shape().remote(), !renamed.isEmpty());
    }

    private void alter(List<String> clauses) {
        clauses.forEach(clause -> transaction.execute("ALTER TABLE " + name + " " + clause));
    }

    /** Only indexes that we named are dropped; those that a user made on the shard stay. */
    private void dropSurplusIndexes() {
        Set<String> wanted = table.shape().remote().indexes().stream()
                .map(index -> ShardTables.qualifiedIndexName(name, index))
                .collect(toSet());
        transaction.texts("SELECT indexrelid::regclass FROM pg_index WHERE indrelid = ?::regclass", name).stream()
                .filter(index -> index.startsWith(name + "_") && !wanted.contains(index))
                .forEach(index -> transaction.execute("DROP INDEX " + index));
    }

    /** The list of those wanted columns that hold values now. */
    private List<String> keptColumns(RelationDefinition actual) {
        return table.shape().remote().fields().stream()
                .filter(field -> field.generation() == Column.Generation.NONE
                        && actual.field(field.name()).isPresent())
                .map(RelationDefinition.Field::name)
                .toList();
    }

    /**
     * Copies the rows out and in again, frozen, because after a rewrite by ALTER older snapshots would see an empty
     * table. {@code renew} must empty the table, and then run the load that it is given.
     */
    private void reload(List<String> names, List<RenamedLabels> renamed, Consumer<Runnable> renew) {
        Map<String, String> relabelled =
                renamed.stream().collect(toMap(labels -> labels.column().remoteName(), RenamedLabels::presentText));
        String columns = names.stream().map(Quote::ident).collect(joining(", "));
        String values = names.stream()
                .map(column -> relabelled.getOrDefault(column, ident(column)))
                .collect(joining(", "));
        transaction.execute("LOCK TABLE " + name + " IN ACCESS EXCLUSIVE MODE");
        store.use(files -> {
            Path spool = files.scratch();
            try (OutputStream out = Files.newOutputStream(spool)) {
                long rows = RowCopier.copyOut(transaction, "SELECT " + values + " FROM " + name, out);
                renew.accept(() -> load(columns, spool, rows));
                return rows;
            } finally {
                Files.deleteIfExists(spool);
            }
        });
    }

    private void load(String columns, Path spool, long rows) {
        RowCopier.copyIn(transaction, name + " (" + columns + ")", bytes -> {}, copy -> {
            Files.copy(spool, copy);
            return rows;
        });
    }
}
