package io.shardline.lifecycle.ingest.read;

import io.shardline.lifecycle.ingest.read.Field.Syntax;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/** JSON Lines. Numbers and nested values are passed on as they were written. */
final class JsonRows implements RowSource {
    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxStringLength(Integer.MAX_VALUE)
                    .maxNestingDepth(1000)
                    .build())
            .disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            .build();

    private final Body body;
    private final BufferedReader lines;
    private final List<Field> fields;
    private final Names names;
    private long line;

    JsonRows(Body body, List<Field> fields, Names names) {
        this.body = body;
        this.fields = fields;
        this.names = names;
        lines = new BufferedReader(body);
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        String text;
        do {
            body.beginRecord(++line);
            text = lines.readLine();
        } while (text != null && text.isBlank());
        if (text == null) {
            return null;
        }
        try (JsonParser json = JSON.createParser(ObjectReadContext.empty(), text.toCharArray())) {
            InputRow row = json.nextToken() == JsonToken.START_OBJECT ? readObject(json, text) : null;
            if (row == null || json.nextToken() != null) {
                throw InputRow.error(line, null, "this is not one JSON object", "Give one object on each line");
            }
            return row;
        } catch (JacksonException e) {
            throw InputRow.error(
                    line,
                    null,
                    "this is not JSON: " + e.getOriginalMessage().replaceFirst(": enable `.*", ""),
                    "Give one whole object on each line");
        }
    }

    private InputRow readObject(JsonParser json, String text) {
        InputRow row = new InputRow(line, fields.size());
        for (String name = json.nextName(); name != null; name = json.nextName()) {
            int field = names.fieldOf(name, line);
            json.nextToken();
            if (field == Names.SKIP) {
                json.skipChildren();
            } else if (row.isGiven(field)) {
                throw InputRow.error(line, fields.get(field).name(), "it is given twice", "Remove one");
            } else {
                row.set(field, value(json, text, fields.get(field).syntax()));
            }
        }
        return row;
    }

    private static @Nullable String value(JsonParser json, String text, Syntax syntax) {
        JsonToken token = json.currentToken();
        if (token == JsonToken.VALUE_NULL) {
            return null;
        }
        if (token == JsonToken.START_ARRAY && (syntax == Syntax.ARRAY || syntax == Syntax.JSON_ARRAY)) {
            return arrayLiteral(json, text, syntax);
        }
        if (token.isScalarValue() && (syntax != Syntax.JSON || token != JsonToken.VALUE_STRING)) {
            return json.getString();
        }
        int start = (int) json.currentTokenLocation().getCharOffset();
        json.skipChildren().finishToken();
        return text.substring(start, (int) json.currentLocation().getCharOffset());
    }

    private static String arrayLiteral(JsonParser json, String text, Syntax syntax) {
        StringJoiner elements = new StringJoiner(",", "{", "}");
        for (JsonToken token = json.nextToken(); token != JsonToken.END_ARRAY; token = json.nextToken()) {
            if (token == JsonToken.START_ARRAY && syntax == Syntax.ARRAY) {
                elements.add(arrayLiteral(json, text, syntax));
            } else {
                String element = value(json, text, syntax == Syntax.ARRAY ? Syntax.SCALAR : Syntax.JSON);
                elements.add(
                        element == null
                                ? "NULL"
                                : '"' + element.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
            }
        }
        return elements.toString();
    }
}
