package io.shardline.archiver.json;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Copies the common members of one jsonb column into side columns, each as {@code ->>} gives it. */
public final class MemberCopier {
    private final List<String> paths;
    private final PathTree tree;
    private final TextBuffer unescaped = new TextBuffer();
    private int row;

    /** Chooses the members by the first documents of a file. */
    public MemberCopier(ValueBuffer documents, int slots) {
        paths = MemberChooser.choose(documents, slots);
        tree = PathTree.of(paths);
    }

    /** The path of each slot in use, as keys joined by slashes. */
    public List<String> paths() {
        return paths;
    }

    /** The chunk of each slot must be empty. It is filled up to its last value. */
    public void copy(Chunk documents, IntFunction<Chunk> slots) {
        if (paths.isEmpty()) {
            return;
        }
        Chunk[] chunks = IntStream.range(0, paths.size()).mapToObj(slots).toArray(Chunk[]::new);
        PathTree.Visitor visitor = (member, json, from, to) -> {
            if (member.slot() >= 0 && json[from] != 'n') {
                add(json, from, to, chunks[member.slot()]);
            }
        };
        ValueBuffer values = documents.values();
        int next = 0;
        for (row = 0; next < values.size(); row++) {
            if (documents.hasValue(row)) {
                tree.walk(values.bytes(), values.start(next), values.end(next), false, visitor);
                next++;
            }
        }
    }

    private void add(byte[] json, int from, int to, Chunk into) {
        into.padTo(row).addSlot(1);
        if (json[from] == '"') {
            unescape(json, from + 1, to - 1);
            into.values().add(unescaped.array(), 0, unescaped.length());
        } else {
            into.values().add(json, from, to - from);
        }
    }

    /** PostgreSQL escapes only quotes, backslashes and control characters. */
    private void unescape(byte[] json, int from, int to) {
        unescaped.truncate(0);
        int plain = from;
        for (int at = from; at < to; at++) {
            if (json[at] != '\\') {
                continue;
            }
            unescaped.raw(json, plain, at - plain);
            byte escape = json[++at];
            if (escape == 'u') {
                unescaped.ascii((char) Integer.parseInt(new String(json, at + 1, 4, US_ASCII), 16));
                at += 4;
            } else {
                unescaped.ascii("\"\\\b\f\n\r\t".charAt("\"\\bfnrt".indexOf(escape)));
            }
            plain = at + 1;
        }
        unescaped.raw(json, plain, to - plain);
    }
}
