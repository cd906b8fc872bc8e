package io.shardline.lifecycle.ingest.read;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows of a body, whichever format it has. */
public interface RowSource {
    /** Null at the end. */
    @Nullable
    InputRow next() throws IOException;

    /** JSON Lines if the text starts with a brace, else CSV with a header. */
    static RowSource of(Body body, List<Field> fields, boolean skipUnknown, boolean emptyIsNull) throws IOException {
        String start = body.start().stripLeading();
        if (start.isEmpty()) {
            throw InputRow.error(1, null, "the input is empty", "Check what made it");
        }
        if (start.startsWith("[")) {
            throw InputRow.error(
                    1, null, "this looks like one JSON array", "Give one object on each line, as jq -c '.[]' does");
        }
        Names names = new Names(fields, skipUnknown);
        return start.startsWith("{")
                ? new JsonRows(body, fields, names)
                : new CsvRows(body, fields.size(), names, emptyIsNull);
    }
}
