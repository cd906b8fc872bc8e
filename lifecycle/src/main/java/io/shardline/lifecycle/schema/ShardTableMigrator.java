package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.rewrite.RowCopier;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import io.shardline.table.RelationDefinition.Index;
import io.shardline.table.shard.ShardGuards;
import io.shardline.table.shard.ShardTables;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Brings one shard table, or the late table, to a table's shape. Both halves can be repeated. */
record ShardTableMigrator(Site site, ManagedTable table, String name) {
    private static final String NOT_NULL = "not null ";

    /** The quick half: what statements need in order to work and to be checked. {@code segment} is null for the late table. */
    void columns(Sql transaction, @Nullable Segment segment) {
        if (isStamped(transaction)) {
            return;
        }
        TableLocks.displaceVacuum(transaction, name);
        if (isStamped(transaction)) {
            return;
        }
        RelationDefinition actual = RelationDefinition.of(transaction, name);
        RelationDefinition wanted = table.shape().remote();
        boolean rewrites = wanted.fields().stream()
                .anyMatch(field -> actual.field(field.name())
                        .filter(old -> !TypeWidening.inPlace(old.type(), field.type()))
                        .isPresent());
        if (rewrites && segment != null) {
            reload(transaction, actual, List.of(), load -> {
                transaction.execute("DROP TABLE " + name);
                ShardTables.create(transaction, table, segment, load);
            });
            return;
        }
        List<Check> checks = new ArrayList<>(wanted.checks());
        wanted.fields().stream()
                .filter(field -> field.notNull()
                        && actual.field(field.name()).filter(Field::notNull).isEmpty())
                .map(ShardTableMigrator::notNull)
                .forEach(checks::add);
        List<String> changes = new ArrayList<>();
        actual.checks().stream()
                .filter(check -> rewrites || !has(checks, check))
                .forEach(check -> changes.add("DROP CONSTRAINT " + ident(check.name())));
        actual.fields().stream()
                .filter(field -> !field.name().equals(ManagedTable.LATE_XID)
                        && wanted.field(field.name()).isEmpty())
                .sorted(Comparator.comparing(Field::generation).reversed())
                .forEach(field -> changes.add("DROP " + ident(field.name())));
        wanted.fields()
                .forEach(field -> changes.addAll(actual.field(field.name())
                        .map(old -> alter(old, field))
                        .orElse(List.of("ADD " + field.sql()))));

        if (segment != null) {
            ShardGuards.release(transaction, segment);
            Set<String> indexes = wanted.indexes().stream().map(this::qualified).collect(toSet());
            indexesOf(transaction, "true").stream()
                    .filter(index -> index.startsWith(name + "_") && !indexes.contains(index))
                    .forEach(index -> transaction.execute("DROP INDEX " + index));
        }
        changes.forEach(change -> transaction.execute("ALTER TABLE " + name + " " + change));
        if (rewrites) {
            reload(transaction, RelationDefinition.of(transaction, name), List.of(ManagedTable.LATE_XID), load -> {
                transaction.execute("TRUNCATE " + name);
                load.run();
            });
        }
        // Last, since rows may break a check that is not validated.
        checks.stream()
                .filter(check -> rewrites || !has(actual.checks(), check))
                .forEach(check -> transaction.execute("ALTER TABLE " + name + " " + check.addNotValid()));
        if (segment != null) {
            ShardGuards.install(transaction, table, segment);
        }
        transaction.execute(ShardTables.stamp(table, name));
    }

    /** The slow half, which reads the table but lets writes go on. */
    void scans(Database database, boolean withIndexes) {
        try (Sql session = database.connect()) {
            List<Check> checks = RelationDefinition.of(session, name).checks();
            for (Field field : table.shape().remote().fields()) {
                String check = notNull(field).name();
                if (field.notNull()
                        && checks.stream().anyMatch(present -> present.name().equals(check))) {
                    session.execute("ALTER TABLE %s VALIDATE CONSTRAINT %s".formatted(name, ident(check)));
                    site.locks()
                            .change(
                                    database,
                                    sql -> sql.execute(
                                            "ALTER TABLE %1$s ALTER %2$s SET NOT NULL; ALTER TABLE %1$s DROP CONSTRAINT %3$s"
                                                    .formatted(name, ident(field.name()), ident(check))));
                }
            }
            for (Index index : withIndexes ? table.shape().remote().indexes() : List.<Index>of()) {
                if (!indexesOf(session, "indisvalid").contains(qualified(index))) {
                    session.execute("DROP INDEX CONCURRENTLY IF EXISTS " + qualified(index));
                    site.faults()
                            .run(
                                    "build index",
                                    () -> session.execute(
                                            index.create("CONCURRENTLY " + ShardTables.indexName(name, index), name)));
                }
            }
        }
    }

    /** ALTER's own rewrite shows the table as empty to older snapshots. {@code renew} must empty it and run the load. */
    private void reload(
            Sql transaction, RelationDefinition actual, List<String> extraColumns, Consumer<Runnable> renew) {
        String columns = Stream.concat(
                        extraColumns.stream(),
                        table.shape().remote().fields().stream()
                                .filter(field -> field.generation() == Column.Generation.NONE
                                        && actual.field(field.name()).isPresent())
                                .map(field -> ident(field.name())))
                .collect(joining(", "));
        transaction.execute("LOCK TABLE " + name + " IN ACCESS EXCLUSIVE MODE");
        site.store().use(store -> {
            Path spool = store.scratch();
            try (OutputStream out = Files.newOutputStream(spool)) {
                long rows = RowCopier.copyOut(transaction, "SELECT " + columns + " FROM " + name, out);
                renew.accept(() -> RowCopier.copyIn(transaction, name + " (" + columns + ")", bytes -> {}, copy -> {
                    Files.copy(spool, copy);
                    return rows;
                }));
                return rows;
            } finally {
                Files.deleteIfExists(spool);
            }
        });
    }

    private static List<String> alter(Field old, Field field) {
        String column = ident(field.name());
        if (field.generation() == Column.Generation.VIRTUAL && !Objects.equals(old.expression(), field.expression())) {
            return List.of("ALTER " + column + " SET EXPRESSION AS (" + field.expression() + ")");
        }
        List<String> changes = new ArrayList<>();
        if (old.generation() != field.generation()) {
            changes.add("ALTER " + column + " DROP EXPRESSION");
        }
        if (!old.typeSql().equals(field.typeSql())) {
            boolean own = !old.builtin() || !field.builtin();
            changes.add(
                    own
                            ? "ALTER %1$s DROP DEFAULT, ALTER %1$s TYPE %2$s USING %1$s::text::%3$s"
                                    .formatted(column, field.typeSql(), field.type())
                            : "ALTER " + column + " TYPE " + field.typeSql());
        }
        if (old.notNull() && !field.notNull()) {
            changes.add("ALTER " + column + " DROP NOT NULL");
        }
        return changes;
    }

    /** Stands in for NOT NULL until the table has been scanned. */
    private static Check notNull(Field field) {
        return new Check(
                NOT_NULL + field.name().substring(field.name().lastIndexOf('#')),
                "CHECK ((" + ident(field.name()) + " IS NOT NULL))",
                false);
    }

    private static boolean has(List<Check> checks, Check check) {
        return checks.stream()
                .anyMatch(other ->
                        other.name().equals(check.name()) && other.sql().equals(check.sql()));
    }

    private boolean isStamped(Sql sql) {
        return ShardTables.versionOf(sql, name) >= table.row().shapeVersion();
    }

    private String qualified(Index index) {
        return name + "_" + index.digest();
    }

    private List<String> indexesOf(Sql sql, String condition) {
        return sql.texts(
                "SELECT indexrelid::regclass FROM pg_index WHERE indrelid = ?::regclass AND " + condition, name);
    }
}
