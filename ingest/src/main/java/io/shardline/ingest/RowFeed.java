package io.shardline.ingest;

import io.shardline.ingest.format.InputReader;
import io.shardline.ingest.format.InputRow;
import io.shardline.ingest.format.RowLimit;
import io.shardline.ingest.format.Upload;
import io.shardline.support.ShardlineException;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/** An input's rows, some at a time, without those faults that PostgreSQL would not notice. */
final class RowFeed implements Closeable {
    private static final Pattern DAY_OR_MONTH_FIRST =
            Pattern.compile("(?<![\\d:./-])\\d{1,2}([/. -]) ?\\d{1,2}\\1 ?\\d{1,4}(?![\\d:])");

    private final List<IngestTarget.Input> inputs;
    private final IngestOptions options;
    private final InputReader reader;

    RowFeed(List<IngestTarget.Input> inputs, Upload upload, IngestOptions options, RowLimit rowLimit) {
        this.options = options;
        this.inputs = inputs;
        reader = new InputReader(
                upload,
                inputs.stream().map(IngestTarget.Input::field).toList(),
                options.notation(),
                options.encoding(),
                options.skipUnknown(),
                rowLimit);
    }

    /** Returns the next rows, or none at the end. */
    List<InputRow> next() throws IOException {
        List<InputRow> rows = reader.next();
        rows.forEach(this::check);
        return rows;
    }

    /** A fault of the input may come from a value that was read the wrong way, so the error names that value too. */
    ShardlineException explained(ShardlineException failure) {
        // Callers act on the subclasses, which must stay as they are.
        if (failure.kind() != ShardlineException.Kind.BAD_INPUT || failure.getClass() != ShardlineException.class) {
            return failure;
        }
        return reader.doubt()
                .filter(doubt -> !doubt.reason().equals(failure.reason()))
                .map(doubt -> new ShardlineException(
                        failure.kind(),
                        failure.reason(),
                        (failure.hint().isEmpty() ? "" : failure.hint() + ". ") + doubt.getMessage(),
                        failure))
                .orElse(failure);
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }

    private void check(InputRow row) {
        for (int field = 0; field < inputs.size(); field++) {
            String value = row.value(field);
            if (value == null) {
                continue;
            }
            IngestTarget.Input input = inputs.get(field);
            if (!reader.isText(value)) {
                throw InputRow.error(
                        row.position(),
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
                        row.position(),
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
}
