package io.shardline.ingest.format;

import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/** Makes a row of the text of one JSON object. Numbers and nested values are passed on as they were written. */
final class JsonObjects {
    static final String REMEDY =
            "Give an array of objects, or one whole object on each line. In pandas, use to_json(orient=\"records\")";

    private static final Set<InputField.Type> TAKE_NESTED =
            Set.of(InputField.Type.JSON, InputField.Type.BYTEA, InputField.Type.OTHER);

    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxStringLength(Integer.MAX_VALUE)
                    .maxNestingDepth(1000)
                    .build())
            .disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            .build();

    private final List<InputField> fields;
    private final FieldMatcher names;
    private final Coercions coercions;

    JsonObjects(List<InputField> fields, FieldMatcher names, Coercions coercions) {
        this.fields = fields;
        this.names = names;
        this.coercions = coercions;
    }

    InputRow row(String text, long position) {
        try (JsonParser json = JSON.createParser(ObjectReadContext.empty(), text.toCharArray())) {
            InputRow row = json.nextToken() == JsonToken.START_OBJECT ? readObject(json, text, position) : null;
            if (row == null || json.nextToken() != null) {
                throw InputRow.error(position, null, "this is not one JSON object", REMEDY);
            }
            return row;
        } catch (JacksonException e) {
            throw InputRow.error(
                    position,
                    null,
                    "this is not JSON: " + e.getOriginalMessage().replaceFirst(": enable `.*", ""),
                    REMEDY);
        }
    }

    private InputRow readObject(JsonParser json, String text, long position) {
        InputRow row = new InputRow(position, fields.size());
        for (String name = json.nextName(); name != null; name = json.nextName()) {
            int index = names.fieldOf(name, position);
            JsonToken token = json.nextToken();
            if (index == FieldMatcher.SKIP) {
                json.skipChildren();
                continue;
            }
            InputField field = fields.get(index);
            if (row.isGiven(index)) {
                throw InputRow.error(position, field.name(), "it is given twice", "Remove one");
            }
            if (token.isStructStart() && !field.array() && !TAKE_NESTED.contains(field.type())) {
                throw InputRow.error(position, field.name(), "this is a whole column, or another nested value", REMEDY);
            }
            row.set(
                    index,
                    field.array() && token == JsonToken.START_ARRAY
                            ? arrayLiteral(json, text, field, position)
                            : value(json, text, !field.array() && field.type() == InputField.Type.JSON));
        }
        return row;
    }

    private static @Nullable String value(JsonParser json, String text, boolean asJson) {
        JsonToken token = json.currentToken();
        if (token == JsonToken.VALUE_NULL) {
            return null;
        }
        if (token.isScalarValue() && (!asJson || token != JsonToken.VALUE_STRING)) {
            return json.getString();
        }
        int start = (int) json.currentTokenLocation().getCharOffset();
        json.skipChildren().finishToken();
        return text.substring(start, (int) json.currentLocation().getCharOffset());
    }

    private String arrayLiteral(JsonParser json, String text, InputField field, long position) {
        boolean ofJson = field.type() == InputField.Type.JSON;
        StringJoiner elements = new StringJoiner(",", "{", "}");
        for (JsonToken token = json.nextToken(); token != JsonToken.END_ARRAY; token = json.nextToken()) {
            if (token == JsonToken.START_ARRAY && !ofJson) {
                elements.add(arrayLiteral(json, text, field, position));
            } else {
                String element = value(json, text, ofJson);
                elements.add(ValueText.element(element == null ? null : coercions.text(element, field, position)));
            }
        }
        return elements.toString();
    }
}
