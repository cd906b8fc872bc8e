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
 * transaction sees at once. A watch is never reset or shared, so a stalled node cannot silence another's.
 */
public record WriteDetector(String schema, String name) {
    private static final String GUARD = "guard_";

    /** The watch on a source, set up for building this successor. */
    public static WriteDetector forSuccessor(Shards shards, Segment source, long successorId) {
        return new WriteDetector(shards.schemaOn(source.onShard()), "watch_" + successorId);
    }

    /** The watch on the coordinator that proves a future partition empty while its shard is down. */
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

    /** A watch that is gone proves nothing. */
    public boolean isSilent(Sql sql) {
        return sql.test("SELECT to_regclass(?) IS NOT NULL", sequence()) && allSilent(sql, List.of(this));
    }

    /** One round trip, for watches that are known to exist. */
    public static boolean allSilent(Sql sql, List<WriteDetector> watches) {
        return sql.test(watches.stream().map(WriteDetector::silence).collect(joining(" AND ", "SELECT ", "")));
    }

    /** Triggers that someone has disabled, even if only for a while, are no longer enabled ALWAYS. */
    private String silence() {
        String unused = "(SELECT NOT is_called FROM " + sequence() + ")";
        // A guard is asked last when its foreign table, and so its trigger, has been dropped.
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

    /** Every watch that has triggers on this table. */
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
