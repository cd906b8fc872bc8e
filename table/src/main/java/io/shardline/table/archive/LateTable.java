package io.shardline.table.archive;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.TimeRange;
import io.shardline.table.ManagedTable;

/** SQL that picks late rows. Each source follows FROM and ends in a WHERE clause, to which AND may add. */
public final class LateTable {
    private LateTable() {}

    /** The late rows of a range that the statement sees. */
    public static String within(ManagedTable table, TimeRange range) {
        return table.lateTable() + " WHERE " + table.withinRemote(range);
    }

    /** Those of them that were committed as of the version, which is pg_snapshot text. */
    public static String shownBy(ManagedTable table, TimeRange range, String version) {
        return within(table, range) + " AND " + isShownBy(version);
    }

    /** As {@link #shownBy}, and with those that the reading transaction wrote. */
    public static String shownByOrOwn(ManagedTable table, TimeRange range, String version) {
        return "%s AND (%s OR %s = pg_current_xact_id_if_assigned())"
                .formatted(within(table, range), isShownBy(version), ManagedTable.LATE_XID);
    }

    /** An SQL test for any late row between two times, which are SQL too. The ORDER BY keeps it on the key's index. */
    static String hasRows(ManagedTable table, String from, String to) {
        return "(SELECT true FROM %1$s late WHERE late.%2$s >= %3$s AND late.%2$s < %4$s ORDER BY late.%2$s LIMIT 1)"
                .formatted(
                        table.lateTable(),
                        ident(table.shape().key().remoteName()),
                        asKey(table, from),
                        asKey(table, to));
    }

    /** Transaction ids mean nothing in a database that was restored from a dump, so there every row counts. */
    private static String isShownBy(String version) {
        return "(pg_visible_in_snapshot(%s, %s) OR %s)"
                .formatted(ManagedTable.LATE_XID, literal(version), CoordinatorStatus.restoredCondition());
    }

    /** The least key that is not before the time. */
    private static String asKey(ManagedTable table, String time) {
        return switch (table.shape().keyType()) {
            case TIMESTAMPTZ -> time;
            case TIMESTAMP -> "(" + time + " AT TIME ZONE 'UTC')";
            case DATE -> "((" + time + " AT TIME ZONE 'UTC' - interval '1 microsecond')::date + 1)";
            case EPOCH_SECONDS -> "ceil(extract(epoch FROM " + time + "))::bigint";
            case EPOCH_MILLIS -> "ceil(extract(epoch FROM " + time + ") * 1000)::bigint";
        };
    }
}
