package io.shardline.lifecycle.adopt;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The table that is to be adopted, and its partitions in no special order, whether or not they are in early blocks. */
record AdoptedTable(long oid, String name, boolean partitioned, List<Part> parts) {

    /** A partition, with its bounds as PostgreSQL prints them; a plain table is its own, with no bounds. */
    record Part(long oid, String name, String bounds) {

        boolean isDefault() {
            return bounds.equals("DEFAULT");
        }

        static List<Part> under(Sql sql, String parent) {
            return sql.list("""
                    SELECT c.oid, c.oid::regclass AS name, pg_get_expr(relpartbound, 0) AS bounds
                    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = to_regclass(?) ORDER BY c.oid
                    """, row -> new Part(row.number("oid"), row.text("name"), row.text("bounds")), parent);
        }
    }

    static AdoptedTable of(Sql sql, TablePolicy policy) {
        long oid = ManagedTable.oidOf(sql, policy.name());
        String kind = sql.first(
                        "SELECT relkind FROM pg_class WHERE oid = ?::oid AND relkind IN ('r', 'p')",
                        row -> row.text("relkind"),
                        oid)
                .orElseThrow(() -> Kind.BAD_INPUT.error(
                        "There is no table " + policy.name() + " on the coordinator",
                        "Correct its name in the configuration"));
        String name = sql.text("SELECT ?::oid::regclass", oid);
        if (kind.equals("r")) {
            return new AdoptedTable(oid, name, false, List.of(new Part(oid, name, "")));
        }
        List<Part> parts = Part.under(sql, name).stream()
                .flatMap(part -> part.name().startsWith(EarlyBlock.prefixFor(oid))
                        ? Part.under(sql, part.name()).stream()
                        : Stream.of(part))
                .sorted(Comparator.comparingLong(Part::oid))
                .toList();
        return new AdoptedTable(oid, name, true, parts);
    }

    static boolean isManaged(Sql sql, TablePolicy policy) {
        return Migrations.installed(sql)
                && TableRow.byRoot(sql, ManagedTable.oidOf(sql, policy.name())).isPresent();
    }

    /** The table and its partitions. */
    long[] oids() {
        return Stream.concat(Stream.of(oid), parts.stream().map(Part::oid))
                .distinct()
                .mapToLong(Long::longValue)
                .toArray();
    }

    /**
     * Locks the table for a change to these partitions, and returns the value of {@link System#nanoTime} at which traffic
     * began to wait. Statements lock the table before its partitions, so they queue there and none meets us in a deadlock.
     */
    long lockRoot(Sql transaction, List<Part> changing) {
        TableLocks.displaceVacuum(transaction, changing.stream().map(Part::name).toList());
        long paused = System.nanoTime();
        transaction.execute(
                "SET LOCAL statement_timeout = '5s'; LOCK TABLE ONLY " + name + " IN ACCESS EXCLUSIVE MODE");
        TableLocks.stopWaiting(transaction);
        return paused;
    }

    List<String> partNames() {
        return parts.stream().map(Part::name).toList();
    }

    List<Part> defaults() {
        return parts.stream().filter(Part::isDefault).toList();
    }
}
