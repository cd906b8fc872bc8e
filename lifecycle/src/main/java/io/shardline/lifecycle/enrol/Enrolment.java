package io.shardline.lifecycle.enrol;

import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Quote;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.KeyType;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.Shape;
import io.shardline.table.ShapeRecorder;
import io.shardline.table.TemplatePartition;
import io.shardline.table.UnsupportedFeatures;
import io.shardline.table.shard.ShardTables;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the table that a policy names, and puts it in the catalog the first time. */
public final class Enrolment {
    private Enrolment() {}

    /** Fails, naming the cause, if the table is missing or cannot be managed. Changes nothing. */
    public static long check(Sql sql, TablePolicy policy) {
        long root = ManagedTable.oidOf(sql, policy.name());
        if (root == 0) {
            throw Kind.BAD_INPUT.error(
                    "The table " + policy.name() + " does not exist on the coordinator",
                    "Create it with PARTITION BY RANGE on its time column, or correct its name in the configuration");
        }
        UnsupportedFeatures.check(sql, root, policy.name());
        checkSettings(sql, root, policy);
        return root;
    }

    /** The policy for the table that has this name now, however either is written. */
    public static Optional<TablePolicy> policyAmong(Sql sql, List<TablePolicy> policies, String name) {
        long root = ManagedTable.oidOf(sql, name);
        return policies.stream()
                .filter(policy ->
                        policy.name().equals(name) || (root != 0 && ManagedTable.oidOf(sql, policy.name()) == root))
                .findFirst();
    }

    /** Fails if the policy does not suit a range-partitioned table, or what is stored of it. */
    public static void checkSettings(Sql sql, long root, TablePolicy policy) {
        KeyType keyType = keyTypeOf(sql, root, policy);
        Optional<ManagedTable> known =
                Migrations.installed(sql) ? TableRow.byRoot(sql, root).map(ManagedTable::of) : Optional.empty();
        known.filter(table -> table.row().current()).ifPresent(ManagedTable::requireReadable);
        if (known.filter(table -> table.shape().keyType() != keyType).isPresent()) {
            throw Kind.BAD_INPUT.error(
                    "The key-unit of " + policy.name() + " differs from the one its partitions were made with",
                    "Set it back");
        }
        checkPolicy(sql, root, keyType, policy);
    }

    /** Fails if the policy does not suit the table. */
    public static void checkPolicy(Sql sql, long root, KeyType keyType, TablePolicy policy) {
        if (keyType == KeyType.DATE && !policy.interval().isWholeDays()) {
            throw Kind.BAD_INPUT.error(
                    "The key of " + policy.name() + " is a date, but its interval is " + policy.interval(),
                    "Set interval to 1d or more");
        }
        List<String> columns =
                sql.texts("SELECT attname FROM pg_attribute WHERE attrelid = ?::oid AND attnum > 0", root);
        Stream.of(policy.keys().stream().flatMap(List::stream), policy.sortBy().stream(), policy.bloom().stream())
                .flatMap(names -> names)
                .filter(name -> !columns.contains(name))
                .findFirst()
                .ifPresent(name -> {
                    throw Kind.BAD_INPUT.error(
                            "The table " + policy.name() + " has no column " + name,
                            "Correct its keys, sort-by or bloom setting");
                });
    }

    /** The managed table, enrolled now if it was not, with the policy's keys. */
    public static ManagedTable ensure(Site site, TablePolicy policy) {
        long root = site.coordinator().get(sql -> check(sql, policy));
        Optional<ManagedTable> known =
                site.coordinator().get(sql -> TableRow.byRoot(sql, root)).map(ManagedTable::of);
        if (known.isEmpty()) {
            return site.faults()
                    .around(
                            "enrol",
                            () -> site.locks().briefly(site.coordinator(), sql -> enrol(sql, root, policy, List.of())));
        }
        if (policy.keys().isEmpty()) {
            return known.get();
        }
        return site.locks().briefly(site.coordinator(), sql -> {
            known.get().lockRow(sql);
            addKeys(sql, known.get(), policy);
            return ManagedTable.byId(sql, known.get().id());
        });
    }

    /** Enrols a range-partitioned table. {@code keys} are further unique indexes for each hot partition. */
    public static ManagedTable enrol(
            Sql transaction, long root, TablePolicy policy, List<RelationDefinition.Index> keys) {
        String name = transaction.text("SELECT ?::oid::regclass", root);
        transaction.execute("LOCK TABLE ONLY " + name + " IN SHARE UPDATE EXCLUSIVE MODE");
        Optional<TableRow> raced = TableRow.byRoot(transaction, root);
        if (raced.isPresent()) {
            return ManagedTable.of(raced.get());
        }
        // The key gets id 1, so that its id is known before the columns are read.
        int keyAttnum = (int)
                transaction.number("SELECT partattrs[0] FROM pg_partitioned_table WHERE partrelid = ?::oid", root);
        Shape empty = new Shape(
                keyTypeOf(transaction, root, policy),
                1,
                List.of(),
                new RelationDefinition(List.of(), List.of(), List.of()),
                List.of(),
                List.of());
        int id = (int) transaction.number("SELECT nextval(pg_get_serial_sequence('shardline.managed_table', 'id'))");
        transaction.execute("""
                INSERT INTO shardline.managed_table (id, prefix, last_name, shape, fingerprint, last_column_id) OVERRIDING SYSTEM VALUE
                SELECT ?, coalesce(substring(regexp_replace(lower(relname), '[^a-z0-9]+', '_', 'g') FROM '[a-z][a-z0-9_]{0,19}'), 't') || '_' || ?,
                       ?, ?, '', 1
                FROM pg_class WHERE oid = ?::oid
                """, id, id, name, Json.write(empty), root);
        ManagedTable bare = ManagedTable.byId(transaction, id);
        TemplatePartition.create(transaction, bare);
        keys.forEach(key -> transaction.execute(key.create("", bare.template())));
        addKeys(transaction, bare, policy);
        ManagedTable table = ShapeRecorder.record(
                transaction,
                bare,
                field -> field.attnum() != keyAttnum
                        ? Optional.empty()
                        : Optional.of(new Column(
                                1,
                                field.name(),
                                keyAttnum,
                                Column.remoteName(field.name(), 1),
                                field.type(),
                                true,
                                null,
                                field.generation(),
                                null)));
        // PostgreSQL has enforced the rules on whatever rows there are.
        ShapeRecorder.proven(transaction, table);
        ShardTables.createLate(transaction, table);
        return ManagedTable.byId(transaction, id);
    }

    private static void addKeys(Sql transaction, ManagedTable table, TablePolicy policy) {
        for (List<String> key : policy.keys()) {
            boolean present = transaction.test("""
                    SELECT true FROM pg_index WHERE indrelid = ?::regclass AND indisunique AND indpred IS NULL AND ?::text[] = ARRAY(
                        SELECT attname::text FROM unnest(indkey) WITH ORDINALITY k (num, place)
                        JOIN pg_attribute ON attrelid = indrelid AND attnum = num ORDER BY place)
                    """, table.template(), key.toArray(String[]::new));
            if (!present) {
                transaction.execute("CREATE UNIQUE INDEX ON %s (%s)"
                        .formatted(
                                table.template(), key.stream().map(Quote::ident).collect(joining(", "))));
            }
        }
    }

    private static KeyType keyTypeOf(Sql sql, long root, TablePolicy policy) {
        return KeyType.of(policy.name(), sql.text("""
                SELECT format_type(atttypid, atttypmod) FROM pg_partitioned_table
                JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0] WHERE partrelid = ?::oid
                """, root), policy.keyUnit());
    }
}
