package io.shardline.ingest;

import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.ingest.format.InputRow;
import io.shardline.ingest.format.Position;
import io.shardline.support.DatabaseException;
import io.shardline.table.Column;
import io.shardline.table.KeyType;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Finds the time of each row from its key. */
final class KeyTimes {
    private static final Pattern RELATIVE = Pattern.compile("(?i)now|today|tomorrow|yesterday");

    private final IngestTarget target;
    private final ShardWriters writers;
    private final boolean repeatable;
    private final Column key;
    private final int keyIndex;
    private final IsoTimes iso;
    private final String query;

    /** @param repeatable whether a retry must find the same times */
    KeyTimes(IngestTarget target, IngestOptions options, ShardWriters writers, boolean repeatable) {
        this.target = target;
        this.writers = writers;
        this.repeatable = repeatable;
        key = target.table().shape().key();
        keyIndex = target.keyIndex();
        KeyType type = target.table().shape().keyType();
        iso = new IsoTimes(type, key.type(), options.timeZone().equals(IngestOptions.UTC));
        query =
                "SELECT floor(extract(epoch FROM %s))::float8 FROM unnest(?::text[]) WITH ORDINALITY AS given (key, place) ORDER BY place"
                        .formatted(type.asTime("key::" + key.type()));
    }

    /**
     * The time of each row, to the second. Times that no partition could cover are moved to the edge of those that one
     * could.
     */
    List<Instant> of(List<InputRow> rows) {
        List<Instant> times = new ArrayList<>(rows.size());
        List<InputRow> hard = new ArrayList<>();
        List<Integer> places = new ArrayList<>();
        for (InputRow row : rows) {
            long second = iso.second(textOf(row));
            if (second == IsoTimes.DECLINED) {
                hard.add(row);
                places.add(times.size());
            }
            times.add(bounded(second));
        }
        List<Instant> answers = hard.isEmpty() ? List.of() : ask(hard);
        for (int i = 0; i < answers.size(); i++) {
            times.set(places.get(i), answers.get(i));
        }
        return times;
    }

    String textOf(InputRow row) {
        String text = row.value(keyIndex);
        if (text == null) {
            throw InputRow.error(row.position(), key.name(), "the row has no time", "Give this column a value");
        }
        return text;
    }

    private List<Instant> ask(List<InputRow> rows) {
        for (InputRow row : rows) {
            if (repeatable && RELATIVE.matcher(textOf(row)).find()) {
                throw InputRow.error(
                        row.position(),
                        key.name(),
                        InputRow.excerpt(textOf(row)) + " would mean another time in a retry",
                        "Write the time out");
            }
        }
        Sql sql = writers.root().sql();
        try {
            return sql.transaction(savepoint -> parse(sql, rows));
        } catch (DatabaseException e) {
            if (!BadRowFinder.isAboutData(e)) {
                throw e;
            }
            BadRowFinder.Culprit culprit = BadRowFinder.first(
                            sql, 0, rows.size(), (from, to) -> parse(sql, rows.subList(from, to)))
                    .orElseThrow(() -> e);
            throw new Rejection(target, culprit.failure())
                    .at(Position.describe(rows.get(culprit.index()).position()), key.name());
        }
    }

    private List<Instant> parse(Sql sql, List<InputRow> rows) {
        return sql.list(query, row -> bounded((long) row.result().getDouble(1)), (Object)
                rows.stream().map(this::textOf).toArray(String[]::new));
    }

    private static Instant bounded(long second) {
        return Instant.ofEpochSecond(Math.max(
                TimeRange.ALL.start().getEpochSecond() - 1,
                Math.min(second, TimeRange.ALL.end().getEpochSecond())));
    }
}
