package io.shardline.table.shard;

import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Tells whether a table was written to, without refusing any write: triggers advance a sequence, which every
 * transaction sees at once. A detector is never reset or shared, so a stalled node cannot silence another's.
 */
public record WriteDetector(String schema, String name) {
    private static final String GUARD = "guard_";

    /** The detector on a source table that is armed before this successor is built. */
    public static WriteDetector forSuccessor(Shards shards, Segment source, long successorId) {
        return new WriteDetector(shards.schemaOn(source.onShard()), "watch_" + successorId);
    }

    /** A guard is a detector on the coordinator. It proves a future partition empty while the partition's shard is down. */
    public static WriteDetector guardOf(Segment segment) {
        return new WriteDetector(ManagedTable.DATA, GUARD + segment.id());
    }

    /** Waits for writes in flight, so that a snapshot taken after the commit holds every write that goes unnoticed. */
    public void arm(Sql transaction, String table, UnaryOperator<String> inRange) {
        TableLocks.displaceVacuum(transaction, table);
        transaction.execute(
                """
                CREATE SEQUENCE %1$s;
                CREATE TRIGGER %2$s_new AFTER INSERT OR UPDATE ON %3$s FOR EACH ROW WHEN %5$s %4$s;
                CREATE TRIGGER %2$s_old AFTER UPDATE OR DELETE ON %3$s FOR EACH ROW WHEN %6$s %4$s;
                CREATE TRIGGER %2$s_all AFTER TRUNCATE ON %3$s %4$s;
                ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %2$s_new, ENABLE ALWAYS TRIGGER %2$s_old, ENABLE ALWAYS TRIGGER %2$s_all
                """.formatted(sequence(), name, table, action(), inRange.apply("NEW"), inRange.apply("OLD")));
    }

    public void armForInserts(Sql transaction, String foreignTable) {
        transaction.execute("""
                CREATE SEQUENCE %1$s;
                CREATE TRIGGER %2$s_new BEFORE INSERT ON %3$s FOR EACH ROW %4$s;
                ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %2$s_new
                """.formatted(sequence(), name, foreignTable, action()));
    }

    /** Whether no write was detected. A detector that is gone proves nothing, so it is not silent. */
    public boolean isSilent(Sql sql) {
        return sql.test("SELECT to_regclass(?) IS NOT NULL", sequence()) && allSilent(sql, List.of(this));
    }

    /** Asks in one round trip. The detectors must be known to exist. */
    public static boolean allSilent(Sql sql, List<WriteDetector> detectors) {
        return sql.test(detectors.stream().map(WriteDetector::silence).collect(joining(" AND ", "SELECT ", "")));
    }

    /** The triggers must still be enabled ALWAYS: one that was disabled and enabled again is not, and may have missed writes. */
    private String silence() {
        String unused = "(SELECT NOT is_called FROM " + sequence() + ")";
        // The swap asks a guard after it has dropped the foreign table, and with it the trigger.
        return name.startsWith(GUARD) ? unused : unused + """
                 AND (SELECT count(*) = 3 FROM pg_trigger WHERE tgfoid = '%s.note_write'::regproc
                      AND tgname IN ('%2$s_new', '%2$s_old', '%2$s_all') AND tgenabled = 'A')
                """.formatted(schema, name);
    }

    /** Removes the sequence, and the triggers wherever they are. */
    public void remove(Sql transaction) {
        transaction
                .texts(
                        "SELECT format('DROP TRIGGER IF EXISTS %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger WHERE tgfoid = to_regproc(?) AND starts_with(tgname, ?)",
                        schema + ".note_write", name + "_")
                .forEach(transaction::execute);
        transaction.execute("DROP SEQUENCE IF EXISTS " + sequence());
    }

    /** Every detector that has triggers on this table. */
    public static List<WriteDetector> on(Sql sql, String schema, String table) {
        return sql
                .texts(
                        "SELECT DISTINCT left(tgname, -4) FROM pg_trigger WHERE tgrelid = to_regclass(?) AND tgfoid = to_regproc(?)",
                        table,
                        schema + ".note_write")
                .stream()
                .map(name -> new WriteDetector(schema, name))
                .toList();
    }

    private String sequence() {
        return schema + "." + name;
    }

    private String action() {
        return "EXECUTE FUNCTION %s.note_write('%s')".formatted(schema, sequence());
    }
}
