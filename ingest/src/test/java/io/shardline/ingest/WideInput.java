package io.shardline.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.ingest.format.InputField;
import io.shardline.ingest.format.InputRow;
import io.shardline.ingest.format.RowLimit;
import io.shardline.ingest.format.Upload;
import io.shardline.support.ShardlineException;
import io.shardline.table.Column;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.AbstractThrowableAssert;

/** Reads an input for a table with a column of each kind, without a server. Options are written as in a URL. */
final class WideInput {
    static final int MAX_LINE = 100_000;

    private static final List<IngestTarget.Input> INPUTS = List.of(
            input("ts", "timestamp with time zone", InputField.Type.TIMESTAMP),
            input("the_id", "bigint", InputField.Type.INTEGER),
            input("count", "bigint", InputField.Type.INTEGER),
            input("amount", "numeric", InputField.Type.FRACTIONAL),
            input("ratio", "double precision", InputField.Type.FRACTIONAL),
            input("note", "text", InputField.Type.OTHER),
            input("day", "date", InputField.Type.DATE),
            input("local", "timestamp without time zone", InputField.Type.TIMESTAMP),
            input("span", "interval", InputField.Type.INTERVAL),
            input("doc", "jsonb", InputField.Type.JSON));

    private WideInput() {}

    /** The text that PostgreSQL would be sent for this column in each row. */
    static List<String> column(String name, String body, String options) {
        int field = INPUTS.stream().map(input -> input.column().name()).toList().indexOf(name);
        return read(body, options).stream().map(row -> row.value(field)).toList();
    }

    static void assertRefused(String body, String options, String... parts) {
        assertRefusal(body, options).hasMessageContainingAll(parts);
    }

    static AbstractThrowableAssert<?, ?> assertRefusal(String body, String options) {
        return assertThatThrownBy(() -> read(body, options))
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        e -> assertThat(e.kind()).as(e.getMessage()).isEqualTo(ShardlineException.Kind.BAD_INPUT));
    }

    private static List<InputRow> read(String body, String options) {
        RowFeed feed = new RowFeed(
                INPUTS,
                Upload.of(new ByteArrayInputStream(body.getBytes(UTF_8))),
                parse(options),
                new RowLimit(MAX_LINE));
        try (feed) {
            List<InputRow> all = new ArrayList<>();
            for (List<InputRow> rows = feed.next(); !rows.isEmpty(); rows = feed.next()) {
                all.addAll(rows);
            }
            return all;
        } catch (ShardlineException e) {
            throw feed.explained(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static IngestOptions parse(String options) {
        Map<String, String> parsed = new HashMap<>();
        for (String option : options.isEmpty() ? new String[0] : options.split("&", -1)) {
            String[] parts = option.split("=", 2);
            parsed.put(parts[0], parts.length == 1 ? "" : parts[1]);
        }
        return IngestOptions.parse(parsed);
    }

    private static IngestTarget.Input input(String name, String sqlType, InputField.Type type) {
        Column column = new Column(0, name, 0, name, sqlType, true, null, Column.Generation.NONE, null);
        return new IngestTarget.Input(
                column,
                new InputField(name, type, false),
                null,
                type == InputField.Type.TIMESTAMP || type == InputField.Type.DATE);
    }
}
