package io.shardline.integration.differential;

import io.shardline.integration.Rig;
import java.util.ArrayList;
import java.util.List;

/**
 * Generates statements that write to {@code {t} (ts, id, copy, v)}, most of them while they read it. Their results on a
 * plain table do not depend on the plan. A copied row has a higher {@code copy}, which bounds the table's growth.
 */
final class Writes {
    static final int HOURS = 72;
    static final int ROWS = 720;
    static final String CONTENTS =
            "SELECT count(*), sum(hashtext(concat_ws(',', extract(epoch FROM ts), id, copy, v))) FROM {t}";

    /** What a statement's answer is held to. */
    enum Kind {
        /** It cannot see its own changes, so it must not be refused for that. */
        HARMLESS,
        MAY_OVERLAP,
        /** Its rows depend on the plan; those of all fetches from a cursor do not. */
        FETCH
    }

    record Statement(String sql, Kind kind) {}

    private final Dice dice;

    Writes(Dice dice) {
        this.dice = dice;
    }

    /** One statement, or a cursor's life with a write in it. Only rows that meet {@code mine} are updated or deleted. */
    List<Statement> next(String mine, boolean inTransaction) {
        if (!inTransaction || dice.percent(85)) {
            return List.of(one(mine));
        }
        List<Statement> life = new ArrayList<>();
        life.add(harmless("DECLARE c CURSOR FOR SELECT * FROM {t} WHERE " + range("ts", 0)
                + dice.oneOf("", "", " ORDER BY ts", " ORDER BY v")));
        if (dice.percent(70)) {
            life.add(new Statement("FETCH " + (1 + dice.below(300)) + " FROM c", Kind.FETCH));
        }
        life.add(new Statement(one(mine).sql(), Kind.MAY_OVERLAP));
        life.add(new Statement("FETCH ALL FROM c", Kind.FETCH));
        life.add(harmless("CLOSE c"));
        return life;
    }

    private Statement one(String mine) {
        int id = dice.below(ROWS + 20);
        // Mostly in the hours that start out hot, since a change to an archived row is refused.
        String hot = range("ts", dice.percent(90) ? 24 : 0) + " AND " + mine;
        String some = "copy < 2 AND id %% %d = 0".formatted(List.of(1, 2, 7, 50).get(dice.below(4)));
        String few = "id BETWEEN %d AND %d".formatted(id, id + dice.below(8));
        String later = "ts + interval '%d hours'".formatted(dice.below(31));
        String fits = later + " < " + time(HOURS);
        String returning = dice.percent(25) ? " RETURNING id, v" : "";
        String values = "(%s, %d, 2, %d)".formatted(time(dice.below(HOURS)), id, dice.below(100));
        String shifted = "SELECT " + later + ", id, copy + 1, v FROM ";
        return switch (dice.below(16)) {
            case 0 -> harmless("INSERT INTO {t} VALUES " + values + returning);
            case 1 ->
                harmless(
                        "INSERT INTO {t} SELECT %s, %d, 2, 0 WHERE NOT EXISTS (SELECT FROM {t} WHERE id = %2$d AND copy = 2)%s"
                                .formatted(time(dice.below(HOURS)), id, returning));
            case 2 -> harmless("UPDATE {t} SET v = (v + 1) % 100 WHERE " + hot + " AND " + some + returning);
            case 3 -> harmless("DELETE FROM {t} WHERE " + hot + " AND copy > 0" + returning);
            case 4 -> harmless("SELECT count(*), sum(v) FROM {t} WHERE " + range("ts", 0));
            case 5 ->
                harmless("INSERT INTO {t} %s{t} WHERE %s AND %s AND %s ORDER BY v + 0"
                        .formatted(shifted, range("ts", 0), some, fits));
            case 6, 7 ->
                mayOverlap("INSERT INTO {t} %s%s WHERE %s AND %s AND %s%s"
                        .formatted(
                                shifted, dice.oneOf("{t}", "{t}", "{t}_view"), range("ts", 0), some, fits, returning));
            case 8 ->
                mayOverlap(
                        "WITH d AS (DELETE FROM {t} WHERE %s AND %s AND %s RETURNING *) INSERT INTO {t} SELECT %s, id, copy, v FROM d"
                                .formatted(hot, some, fits, later));
            case 9 ->
                mayOverlap(
                        "WITH u AS (UPDATE {t} SET v = 7 WHERE %s AND %s RETURNING *) SELECT (SELECT sum(v) FROM %s), (SELECT sum(v) FROM %s)"
                                .formatted(hot, some, dice.oneOf("u", "{t}"), dice.oneOf("u", "{t}")));
            case 10 ->
                mayOverlap("WITH w AS (%s WHERE %s AND copy > 0) INSERT INTO {t} VALUES %s"
                        .formatted(dice.oneOf("UPDATE {t} SET v = 8", "DELETE FROM {t}"), hot, values));
            case 11 ->
                mayOverlap("UPDATE {t} a SET v = %s %% 100 WHERE %s AND %s"
                        .formatted(
                                dice.oneOf(
                                        "(SELECT coalesce(sum(v), 0) FROM {t} b WHERE b.id BETWEEN a.id - 3 AND a.id)",
                                        "{t}_sum(a.id)"),
                                hot,
                                few));
            case 12 ->
                mayOverlap(
                        "UPDATE {t} SET v = n %% 100 FROM (SELECT id AS other, sum(v) AS n FROM {t} WHERE %s GROUP BY 1) s WHERE id = other + %d AND %s"
                                .formatted(range("ts", 0), dice.below(100), hot));
            case 13 ->
                mayOverlap(
                        "DELETE FROM {t} a WHERE %s AND %s AND EXISTS (SELECT FROM {t} b WHERE b.id = a.id - 1 AND b.v <> a.v%s)"
                                .formatted(hot, few, dice.oneOf("", " OFFSET 0")));
            case 14 ->
                mayOverlap(
                        "INSERT INTO {t} SELECT %s, g %% 5 + %d, 2, g FROM generate_series(1, %d) g WHERE NOT EXISTS (SELECT FROM {t} WHERE id = g %% 5 + %2$d AND copy = 2%s)%s"
                                .formatted(
                                        time(dice.below(HOURS)),
                                        id,
                                        1 + dice.below(12),
                                        dice.oneOf("", " OFFSET 0"),
                                        returning));
            default ->
                mayOverlap(
                        "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM {t} WHERE %s AND copy < 2 AND id %% 40 = 0 AND %s LOOP INSERT INTO {t} VALUES (r.%s, r.id, r.copy + 1, r.v); END LOOP; END $$"
                                .formatted(range("ts", 0), fits, later));
        };
    }

    private String range(String column, int earliest) {
        int from = earliest + dice.below(HOURS - earliest);
        return "%1$s >= %2$s AND %1$s < %3$s".formatted(column, time(from), time(from + 1 + dice.below(HOURS - from)));
    }

    private static String time(int hour) {
        return "timestamptz '" + Rig.hour(hour) + "'";
    }

    static Statement harmless(String sql) {
        return new Statement(sql, Kind.HARMLESS);
    }

    private static Statement mayOverlap(String sql) {
        return new Statement(sql, Kind.MAY_OVERLAP);
    }
}
