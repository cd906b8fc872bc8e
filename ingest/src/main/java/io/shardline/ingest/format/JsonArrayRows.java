package io.shardline.ingest.format;

import static io.shardline.ingest.format.Characters.END;

import io.shardline.support.ShardlineException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One JSON array of objects, of any length. Each object's text is cut out whole before it is parsed, because a json
 * column gets its value as it was written.
 */
final class JsonArrayRows implements RowSource {
    private final InputText body;
    private final Characters text;
    private final JsonObjects objects;
    private final StringBuilder object = new StringBuilder();
    private long count;

    JsonArrayRows(InputText body, JsonObjects objects) throws IOException {
        this.body = body;
        this.objects = objects;
        text = new Characters(body);
        skipSpace();
        text.next();
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        long previousLine = text.line();
        skipSpace();
        if (text.take(']')) {
            skipSpace();
            if (text.peek() != END) {
                throw error("something follows the JSON array");
            }
            return null;
        }
        if (count > 0 && !text.take(',')) {
            throw text.peek() == END ? cutShort() : error("a comma is missing in the JSON array");
        }
        skipSpace();
        count++;
        long position = text.line() > previousLine ? text.line() : Position.ofRow(count);
        body.beginRecord(position);
        return objects.row(readObject(), position);
    }

    private String readObject() throws IOException {
        if (text.peek() != '{') {
            throw text.peek() == END ? cutShort() : error("element " + count + " of the JSON array is no object");
        }
        object.setLength(0);
        int depth = 0;
        do {
            char c = keep();
            if (c == '"') {
                keepString();
            }
            depth += c == '{' ? 1 : c == '}' ? -1 : 0;
        } while (depth > 0);
        return object.toString();
    }

    private void keepString() throws IOException {
        for (char c = keep(); c != '"'; c = keep()) {
            if (c == '\\') {
                keep();
            }
        }
    }

    private char keep() throws IOException {
        int c = text.next();
        if (c == END) {
            throw cutShort();
        }
        object.append((char) c);
        return (char) c;
    }

    private void skipSpace() throws IOException {
        while (Character.isWhitespace(text.peek())) {
            text.next();
        }
    }

    private ShardlineException cutShort() {
        return InputRow.error(text.line(), null, "the input ends inside the JSON array", "Check that it is whole");
    }

    private ShardlineException error(String cause) {
        return InputRow.error(text.line(), null, cause, JsonObjects.REMEDY);
    }
}
