package io.shardline.lifecycle.ingest;

import io.shardline.lifecycle.ingest.read.Body;
import io.shardline.lifecycle.ingest.read.InputRow;
import io.shardline.lifecycle.ingest.read.RowSource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** An input's rows, some at a time, without those faults that PostgreSQL would not notice. */
final class Feed {
    private static final int CHUNK_SIZE = 1 << 20;
    private static final Pattern DAY_OR_MONTH_FIRST =
            Pattern.compile("(?<![\\d:./-])\\d{1,2}([/. -]) ?\\d{1,2}\\1 ?\\d{1,4}(?![\\d:])");

    private final List<Target.Input> inputs;
    private final IngestOptions options;
    private final RowSource source;
    private boolean ended;

    Feed(Target target, Body body, IngestOptions options) throws IOException {
        this.options = options;
        inputs = target.inputs();
        source = RowSource.of(
                body, inputs.stream().map(Target.Input::field).toList(), options.skipUnknown(), options.emptyIsNull());
    }

    /** Empty at the end. */
    List<InputRow> next() throws IOException {
        List<InputRow> rows = new ArrayList<>();
        for (long size = 0; size < CHUNK_SIZE && !ended; ) {
            InputRow row = source.next();
            ended = row == null;
            if (row != null) {
                check(row);
                rows.add(row);
                size += row.size();
            }
        }
        return rows;
    }

    private void check(InputRow row) {
        for (int field = 0; field < inputs.size(); field++) {
            String value = row.value(field);
            if (value == null) {
                continue;
            }
            Target.Input input = inputs.get(field);
            if (!isText(value)) {
                throw InputRow.error(
                        row.line(),
                        input.column().name(),
                        "this is not " + options.encoding() + " text",
                        "Name the file's encoding with the option " + IngestOptions.ENCODING
                                + ", such as windows-1252");
            }
            if (input.temporal()
                    && options.dateOrder() == null
                    && !startsWithYear(value)
                    && DAY_OR_MONTH_FIRST.matcher(value).find()) {
                throw InputRow.error(
                        row.line(),
                        input.column().name(),
                        InputRow.excerpt(value) + " does not say which is the day and which the month",
                        "Set the option " + IngestOptions.DATE_ORDER + " to dmy, mdy or ymd");
            }
        }
    }

    private static boolean startsWithYear(String value) {
        return value.indexOf('-') == 4
                && Character.isDigit(value.charAt(0))
                && Character.isDigit(value.charAt(1))
                && Character.isDigit(value.charAt(2));
    }

    /** Half of a surrogate pair would be sent as a question mark. */
    private static boolean isText(String value) {
        for (int i = 0; i < value.length(); i++) {
            if (Character.isSurrogate(value.charAt(i))) {
                return value.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE);
            }
        }
        return true;
    }
}
