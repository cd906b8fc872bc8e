package io.shardline.archiver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ChunkCursor;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.CopyTextWriter;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns the stored text of an enum value, or of an array of them, into the text that the same value has now. */
public final class Relabelling {
    /** Cuts an array's text into its bounds, elements and punctuation. It means the same to PostgreSQL and DuckDB. */
    public static final String ARRAY_TOKEN = "^\\[[^{]*\\{|\"(?:[^\"\\\\]|\\\\.)*\"|[^{},\"]+|[{},]";

    public static final Relabelling NONE = new Relabelling(Map.of(), false);

    private static final Pattern TOKEN = Pattern.compile(ARRAY_TOKEN);
    private static final Pattern BARE_ELEMENT = Pattern.compile("(?!(?i:null)\\z)[^{},\"\\\\\\s]+");

    private final Map<String, String> replacements = new TreeMap<>();
    private final boolean array;

    /** {@code labels} gives the present label for each stored one that differs. */
    Relabelling(Map<String, String> labels, boolean array) {
        this.array = array;
        labels.forEach((stored, present) -> replacements.put(spelled(stored), spelled(present)));
    }

    public boolean isEmpty() {
        return replacements.isEmpty();
    }

    public boolean array() {
        return array;
    }

    /** The replacements for a whole value, or in an array for an {@link #ARRAY_TOKEN}. */
    public Map<String, String> replacements() {
        return Collections.unmodifiableMap(replacements);
    }

    public String apply(String text) {
        return array
                ? TOKEN.matcher(text)
                        .replaceAll(token ->
                                Matcher.quoteReplacement(replacements.getOrDefault(token.group(), token.group())))
                : replacements.getOrDefault(text, text);
    }

    /** Writes the cursor's next row as one field. */
    void writeNext(ChunkCursor cursor, CopyTextWriter out) throws IOException {
        if (cursor.nextLevel() == Chunk.NULL) {
            out.nullField();
            return;
        }
        ValueBuffer values = cursor.values();
        int index = cursor.nextValue();
        byte[] text = apply(new String(values.bytes(), values.start(index), values.length(index), UTF_8))
                .getBytes(UTF_8);
        out.field(text, 0, text.length);
    }

    /** The label as PostgreSQL prints it in such a value. */
    private String spelled(String label) {
        return !array || BARE_ELEMENT.matcher(label).matches()
                ? label
                : '"' + label.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
