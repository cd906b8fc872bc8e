package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import io.shardline.table.RelationDefinition.Index;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.layout.ForeignTables;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.Shards;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives a table's recorded shape to its shard tables, its late table and its foreign tables. */
public final class ShapeDistributor {
    /** Foreign tables are altered this many at a time, so that a transaction holds few locks, and holds them briefly. */
    private static final int PINS_PER_TRANSACTION = 50;

    private final Database coordinator;
    private final Shards shards;
    private final TableLocks locks;
    private final DurableSteps steps;
    private final Clock clock;
    private final ArchiveStore store;

    public ShapeDistributor(
            Database coordinator,
            Shards shards,
            TableLocks locks,
            DurableSteps steps,
            Clock clock,
            ArchiveStore store) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.locks = locks;
        this.steps = steps;
        this.clock = clock;
        this.store = store;
    }

    /**
     * Makes the quick changes that statements need in order to work and to be checked. A table that fails does not keep
     * the others from following. Returns the failures.
     */
    List<ShardlineException> conformColumns(ManagedTable table) {
        List<Segment> behind = behindNearestFirst(table);
        Map<String, String> down = behind.isEmpty() ? Map.of() : shards.down();
        List<ShardlineException> failures = new ArrayList<>();
        for (Segment segment : behind) {
            failureOf(() -> conformSegment(table, segment, down)).ifPresent(failures::add);
        }
        failureOf(() -> conformLateTable(table)).ifPresent(failures::add);
        failureOf(() -> pinRemoteNames(table)).ifPresent(failures::add);
        return failures;
    }

    /** Makes the slow changes, which read whole tables but let writes go on. */
    void validateAndIndex(ManagedTable table) {
        try (Sql session = coordinator.connect()) {
            validateNotNulls(coordinator, session, table, table.lateTable());
        }
        for (Segment segment : liveTables(table)) {
            if (!segment.isLocal()) {
                validateAndIndexOnShard(table, segment);
            }
        }
        try (Sql session = coordinator.connect()) {
            RelationDefinition.of(session, table.template()).indexes().stream()
                    .filter(Index::unique)
                    .forEach(key -> LocalIndexes.build(session, table, key));
        }
    }

    /** The partitions nearest to the present take the traffic, so they are served first. */
    private List<Segment> behindNearestFirst(ManagedTable table) {
        Instant now = clock.instant();
        return liveTables(table).stream()
                .filter(segment -> segment.shapeVersion() < table.row().shapeVersion())
                .sorted(Comparator.comparing(segment ->
                        Duration.between(now, segment.range().start()).abs()))
                .toList();
    }

    private List<Segment> liveTables(ManagedTable table) {
        return coordinator.get(sql -> Segments.liveTables(sql, table.id()));
    }

    private void conformSegment(ManagedTable table, Segment segment, Map<String, String> down) {
        Shards.requireUp(segment.onShard(), down);
        if (!segment.isLocal()) {
            steps.change(
                    "conform",
                    shards.get(segment.onShard()),
                    sql -> ColumnMigration.ofShardTable(sql, store, table, segment));
        }
        coordinator.run(sql -> Segments.conformed(sql, segment.id(), table.row().shapeVersion()));
    }

    private void conformLateTable(ManagedTable table) {
        locks.change(coordinator, sql -> ColumnMigration.ofLateTable(sql, store, table));
    }

    private void pinRemoteNames(ManagedTable table) {
        boolean pinnedAny;
        do {
            pinnedAny = locks.briefly(coordinator, sql -> pinSome(sql, table));
        } while (pinnedAny);
    }

    private static boolean pinSome(Sql transaction, ManagedTable table) {
        table.pin(transaction);
        List<String> statements = ForeignTables.missingPins(transaction, table).stream()
                .limit(PINS_PER_TRANSACTION)
                .toList();
        for (String statement : statements) {
            transaction.execute(statement);
            TableLocks.stopWaiting(transaction);
        }
        return !statements.isEmpty();
    }

    private void validateAndIndexOnShard(ManagedTable table, Segment segment) {
        Database shard = shards.get(segment.onShard());
        try (Sql session = shard.connect()) {
            validateNotNulls(shard, session, table, segment.name());
            table.shape().remote().indexes().forEach(index -> buildIndex(session, segment.name(), index));
        }
    }

    /** Once the check that stood in for a NOT NULL is valid, PostgreSQL sets the NOT NULL without another scan. */
    private void validateNotNulls(Database database, Sql session, ManagedTable table, String relation) {
        List<String> checks = RelationDefinition.of(session, relation).checks().stream()
                .map(Check::name)
                .toList();
        for (Field field : table.shape().remote().fields()) {
            String standIn = ShapeDifference.notNullCheck(field).name();
            if (field.notNull() && checks.contains(standIn)) {
                session.execute("ALTER TABLE %s VALIDATE CONSTRAINT %s".formatted(relation, ident(standIn)));
                String replace = "ALTER TABLE %1$s ALTER %2$s SET NOT NULL; ALTER TABLE %1$s DROP CONSTRAINT %3$s"
                        .formatted(relation, ident(field.name()), ident(standIn));
                locks.change(database, sql -> sql.execute(replace));
            }
        }
    }

    private void buildIndex(Sql session, String relation, Index index) {
        String qualified = ShardTables.qualifiedIndexName(relation, index);
        List<String> valid = session.texts(
                "SELECT indexrelid::regclass FROM pg_index WHERE indrelid = ?::regclass AND indisvalid", relation);
        if (valid.contains(qualified)) {
            return;
        }
        session.execute("DROP INDEX CONCURRENTLY IF EXISTS " + qualified);
        String create = index.create("CONCURRENTLY " + ShardTables.indexName(relation, index), relation);
        steps.run("build index", () -> session.execute(create));
    }

    private static Optional<ShardlineException> failureOf(Runnable work) {
        try {
            work.run();
            return Optional.empty();
        } catch (ShardlineException e) {
            return Optional.of(e);
        }
    }
}
