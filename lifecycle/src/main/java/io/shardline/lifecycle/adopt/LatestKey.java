package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import java.time.Instant;

/**
 * Notes the latest time that is written beyond a leaf's planned end, so that the cutover can choose the real end. A
 * sequence counts up to that time, since nextval takes no lasting lock and no writer can undo another's step.
 */
record LatestKey(String name) {
    /** A row a month ahead costs its writer a quarter of a million steps, once. */
    private static final int STEP_SECONDS = 10;

    /** A key outside {@code allowed} calls {@code trip} instead. */
    void create(Sql transaction, AdoptionSurvey.Key key, TimeRange allowed, String trip) {
        String body = """
                DECLARE
                    wanted bigint;
                BEGIN
                    IF %2$s IS NOT TRUE THEN
                        RETURN %3$s;
                    END IF;
                    wanted := floor(extract(epoch FROM %4$s) / %5$d);
                    IF wanted > (SELECT last_value FROM %1$s) THEN
                        WHILE nextval(%6$s) < wanted LOOP END LOOP;
                    END IF;
                    RETURN true;
                END
                """.formatted(
                        qualified(),
                        key.type().within("$1", allowed),
                        trip,
                        key.type().asTime("$1"),
                        STEP_SECONDS,
                        literal(qualified()));
        transaction.execute("""
                CREATE SEQUENCE IF NOT EXISTS %1$s START %3$d;
                CREATE OR REPLACE FUNCTION %1$s(%2$s) RETURNS boolean
                LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %4$s;
                GRANT EXECUTE ON FUNCTION %1$s TO PUBLIC
                """.formatted(
                qualified(), key.sqlType(), allowed.start().getEpochSecond() / STEP_SECONDS - 1, literal(body)));
    }

    /** The call for a leaf's check. It is always true. */
    String call(AdoptionSurvey.Key key) {
        return qualified() + "(" + ident(key.name()) + ")";
    }

    /** A time in the same minute as the latest row, or just before the planned end. Racing writers can make it later. */
    Instant read(Sql sql) {
        return Instant.ofEpochSecond(sql.number("SELECT last_value FROM " + qualified()) * STEP_SECONDS);
    }

    /** Makes the call a test for this range, which the planner inlines and so can prove things with. */
    void harden(Sql transaction, AdoptionSurvey.Key key, TimeRange range) {
        transaction.execute(
                "CREATE OR REPLACE FUNCTION %s(%s) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN $1 IS NOT NULL AND %s"
                        .formatted(qualified(), key.sqlType(), key.type().within("$1", range)));
    }

    void drop(Sql transaction) {
        transaction.execute("DROP ROUTINE IF EXISTS %1$s; DROP SEQUENCE IF EXISTS %1$s".formatted(qualified()));
    }

    private String qualified() {
        return ManagedTable.DATA + "." + ident(name);
    }
}
