package io.shardline.table;

import static io.shardline.catalog.sql.Quote.ident;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.ColumnSpec;
import io.shardline.catalog.Segment;
import org.jspecify.annotations.Nullable;

/**
 * A column of a managed table.
 *
 * @param id never reused, unlike the name
 * @param remoteName its name on shards, in the late table and towards the gateway
 * @param type as format_type prints it
 * @param collation qualified and quoted, or null where it is the type's own
 * @param missing the text of its value in rows that are older than the column
 */
public record Column(
        int id,
        String name,
        int attnum,
        String remoteName,
        String type,
        boolean builtin,
        @Nullable String collation,
        Generation generation,
        @Nullable String missing) {

    /** Virtual columns are in no file. */
    public enum Generation {
        NONE,
        STORED,
        VIRTUAL
    }

    private static final int NAME_BYTES = 63;

    /** A dropped and re-added name must not bring old values back, so the remote name holds the id. */
    public static String remoteName(String name, int id) {
        String suffix = "#" + id;
        String start = name;
        while (start.getBytes(UTF_8).length + suffix.length() > NAME_BYTES) {
            start = start.substring(0, start.offsetByCodePoints(start.length(), -1));
        }
        return start + suffix;
    }

    public ColumnSpec spec() {
        return new ColumnSpec(id, name, type, builtin, missing);
    }

    /** Its quoted name in a hot partition: local ones share the root's names. */
    public String quotedIn(Segment segment) {
        return ident(segment.isLocal() ? name : remoteName);
    }
}
