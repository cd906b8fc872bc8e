package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Installation;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.shard.ShardTables;
import io.shardline.lifecycle.table.ManagedTable;
import io.shardline.lifecycle.table.Shapes;
import java.util.Optional;

/** Ties the shards and the store to one coordinator, so that a copy of it cannot drop what the original still uses. */
public record Identity(Site site) {
    /** A condition: this is a copy by dump that is not claimed yet, so the OIDs and transaction ids in it mean nothing. */
    public static final String RESTORED =
            "(SELECT split_part(identity, ', timeline', 1) <> split_part(shardline.identity(), ', timeline', 1) FROM shardline.installation)";

    private static final String REMEDY =
            "If it is the one in production now, run shardline claim --original; if it is a copy, run shardline claim --clone";

    /** This node's store is not the installation's. It must not serve. */
    public static final class WrongStore extends ShardlineException {
        private static final long serialVersionUID = 1L;

        WrongStore(String reason) {
            super(
                    Kind.WRONG_IDENTITY,
                    reason,
                    "Give every node the same shared folder or bucket; if the archive was moved, move all of it",
                    null);
        }
    }

    /** Throws unless this coordinator may change the shards and the store. */
    public void require() {
        // The store first: its epoch is written after the catalog's, so read in this order it is never the higher.
        Optional<String> witness = site.readFromStore(marker());
        Installation installation = site.coordinator().get(Identity::requireSameDatabase);
        if (installation.epoch() == 0 && witness.isEmpty()) {
            site.writeToStore(marker(), "0");
            advance();
        } else if (witness.isEmpty() && site.readFromStore(marker()).isEmpty()) {
            throw new WrongStore("The store " + site.store().describe() + " has no " + marker()
                    + ", so it is not the one that this catalog has used");
        } else if (epochOf(witness) > installation.epoch()) {
            throw Kind.WRONG_IDENTITY.error(
                    "The store has seen work that this coordinator does not know of: it was rewound, or another copy of it is running",
                    REMEDY);
        }
    }

    /** For work that inserts depend on and that drops no rows, which a store that is down must not stop. */
    public void requireUnlessStoreIsDown() {
        try {
            require();
        } catch (ShardlineException e) {
            if (e.kind() != Kind.UNAVAILABLE) {
                throw e;
            }
            site.coordinator().run(Identity::requireSameDatabase);
        }
    }

    /** The half of {@link #require} that needs no store. */
    public static Installation requireSameDatabase(Sql sql) {
        Installation installation = Installation.read(sql);
        if (installation.cutOff()) {
            throw Kind.WRONG_IDENTITY.error(
                    "This coordinator is a clone that was cut off from the shards and the archive",
                    "Point the service at the original");
        }
        String actual = sql.text("SELECT shardline.identity()");
        if (!actual.equals(installation.identity())) {
            throw Kind.WRONG_IDENTITY.error(
                    "This coordinator was restored, copied or promoted: it is (%s), but its catalog belongs to (%s)"
                            .formatted(actual, installation.identity()),
                    REMEDY);
        }
        return installation;
    }

    /** Leaves a trace of progress in the store, which an older copy of the coordinator will notice. */
    public void advance() {
        long epoch = site.coordinator()
                .get(sql -> sql.number("UPDATE shardline.installation SET epoch = epoch + 1 RETURNING epoch"));
        site.writeToStore(marker(), Long.toString(epoch));
    }

    /** Makes this coordinator the owner. Any other copy that still runs stops at its next pass. */
    public void claimOriginal() {
        long witnessed = epochOf(site.readFromStore(marker()));
        site.coordinator().atomically(sql -> {
            sql.execute("SELECT FROM shardline.installation FOR UPDATE");
            boolean restored = sql.test("SELECT " + RESTORED);
            // Far ahead, so that what the other copy does next cannot catch up, and no id that it used comes again.
            sql.execute("""
                    SELECT shardline.become_original();
                    UPDATE shardline.installation SET epoch = greatest(epoch, ?) + 1000;
                    UPDATE shardline.managed_table SET last_column_id = last_column_id + 1000;
                    SELECT setval(s, nextval(s) + 1000000) FROM pg_get_serial_sequence('shardline.segment', 'id') s
                    """, witnessed);
            TableRow.all(sql).stream()
                    .filter(row -> restored && row.root() != 0)
                    .map(ManagedTable::of)
                    .forEach(table -> {
                        // A dump renumbers columns.
                        table.lockRow(sql);
                        Shapes.record(
                                sql,
                                new ManagedTable(table.row(), table.shape().withoutSpellings()),
                                field -> table.shape().named(field.name()));
                        ShardTables.ageLateRows(sql, table);
                    });
        });
        advance();
    }

    /** Touches only this coordinator. */
    public void claimClone() {
        site.coordinator().run(sql -> sql.execute("SELECT shardline.cut_off()"));
    }

    public String marker() {
        return site.installation() + "/epoch";
    }

    private static long epochOf(Optional<String> witness) {
        return witness.map(String::strip).map(Long::parseLong).orElse(0L);
    }
}
