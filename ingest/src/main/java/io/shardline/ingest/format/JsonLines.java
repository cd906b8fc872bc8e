package io.shardline.ingest.format;

import java.io.BufferedReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One JSON object on each line. */
final class JsonLines implements RowSource {
    private final InputText body;
    private final BufferedReader lines;
    private final JsonObjects objects;
    private long line;

    JsonLines(InputText body, JsonObjects objects) {
        this.body = body;
        this.objects = objects;
        lines = new BufferedReader(body);
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        String text;
        do {
            body.beginRecord(++line);
            text = lines.readLine();
        } while (text != null && text.isBlank());
        return text == null ? null : objects.row(text, line);
    }
}
