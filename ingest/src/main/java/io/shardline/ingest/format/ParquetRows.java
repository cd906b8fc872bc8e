package io.shardline.ingest.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.input.JsonDocument;
import io.shardline.archiver.input.ParquetRecords;
import io.shardline.archiver.input.UnreadableParquet;
import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.io.JsonStringEncoder;

/** A Parquet file's records. A list goes into an array column as an array, and any other nested value becomes JSON. */
final class ParquetRows implements RowSource {
    private final ParquetInput input;
    private final List<InputField> fields;
    private final Coercions coercions;

    /** The field of each column that is read. */
    private final List<Integer> wanted = new ArrayList<>();

    private long count;
    private long position = Position.ofRow(1);

    ParquetRows(ParquetInput input, List<InputField> fields, FieldMatcher names, Coercions coercions)
            throws IOException {
        this.input = input;
        this.fields = fields;
        this.coercions = coercions;
        ParquetRecords records = open(input);
        List<String> columns = new ArrayList<>();
        for (String column : records.columns()) {
            int field = records.isRowNumber(column) && !names.isKnown(column)
                    ? FieldMatcher.SKIP
                    : names.fieldOf(column, position);
            if (wanted.contains(field)) {
                throw InputRow.error(position, fields.get(field).name(), "it is given twice", "Remove one");
            }
            if (field != FieldMatcher.SKIP) {
                columns.add(column);
                wanted.add(field);
            }
        }
        if (wanted.isEmpty()) {
            throw InputRow.error(position, null, "the file has no column of the table", "It needs some of " + names);
        }
        input.select(columns);
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        position = Position.ofRow(++count);
        List<@Nullable Object> values;
        try {
            values = input.next(position);
        } catch (UnreadableParquet e) {
            throw refusal(e);
        }
        if (values == null) {
            return null;
        }
        InputRow row = new InputRow(position, fields.size());
        for (int i = 0; i < values.size(); i++) {
            Object value = values.get(i);
            row.set(wanted.get(i), value == null ? null : text(value, fields.get(wanted.get(i))));
        }
        return row;
    }

    private static ParquetRecords open(ParquetInput input) throws IOException {
        try {
            return input.records();
        } catch (UnreadableParquet e) {
            throw refusal(e);
        }
    }

    private static ShardlineException refusal(UnreadableParquet failure) {
        return new ShardlineException(
                ShardlineException.Kind.BAD_INPUT,
                "The Parquet file cannot be read: " + failure.getMessage(),
                failure.remedy(),
                failure);
    }

    private String text(Object value, InputField field) {
        return field.array() && value instanceof List<?> list ? arrayLiteral(list, field) : scalar(value, field);
    }

    private String arrayLiteral(List<?> list, InputField field) {
        StringJoiner elements = new StringJoiner(",", "{", "}");
        for (Object element : list) {
            if (element instanceof List<?> inner && field.type() != InputField.Type.JSON) {
                elements.add(arrayLiteral(inner, field));
            } else {
                elements.add(ValueText.element(
                        element == null ? null : coercions.text(scalar(element, field), field, position)));
            }
        }
        return elements.toString();
    }

    /** A string is read as the same text in CSV would be, so for a json column it must hold JSON. */
    private String scalar(Object value, InputField field) {
        if (value instanceof String text) {
            return text;
        }
        if (value instanceof byte[] bytes && field.type() != InputField.Type.BYTEA) {
            return decoded(bytes, field);
        }
        if (field.type() == InputField.Type.JSON || value instanceof List || value instanceof Map) {
            return json(value, new StringBuilder()).toString();
        }
        if (value instanceof Instant time && field.type() == InputField.Type.DATE) {
            return coercions.day(time, field, position);
        }
        if (value instanceof Number && field.type() == InputField.Type.INTERVAL) {
            coercions.requireUnit(value, field, position);
        }
        return ValueText.of(value);
    }

    /** Older writers do not mark their strings as such. */
    private String decoded(byte[] bytes, InputField field) {
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw InputRow.error(position, field.name(), "this is not UTF-8 text", "Load it into a bytea column");
        }
    }

    private static StringBuilder json(@Nullable Object value, StringBuilder out) {
        if (value instanceof List<?> list) {
            String comma = "";
            out.append('[');
            for (Object element : list) {
                json(element, out.append(comma));
                comma = ",";
            }
            return out.append(']');
        }
        if (value instanceof Map<?, ?> map) {
            String comma = "";
            out.append('{');
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                quoted(key(entry.getKey()), out.append(comma));
                json(entry.getValue(), out.append(':'));
                comma = ",";
            }
            return out.append('}');
        }
        if (value == null) {
            return out.append("null");
        }
        return isJsonAsItIs(value) ? out.append(ValueText.of(value)) : quoted(ValueText.of(value), out);
    }

    private static String key(@Nullable Object key) {
        return key == null || key instanceof List || key instanceof Map
                ? json(key, new StringBuilder()).toString()
                : ValueText.of(key);
    }

    /** JSON has no NaN or infinity, so they become strings, as in PostgreSQL's to_json. */
    private static boolean isJsonAsItIs(Object value) {
        return value instanceof Boolean
                || value instanceof JsonDocument
                || (value instanceof Number number && Double.isFinite(number.doubleValue()));
    }

    private static StringBuilder quoted(String text, StringBuilder out) {
        JsonStringEncoder.getInstance().quoteAsString(text, out.append('"'));
        return out.append('"');
    }
}
