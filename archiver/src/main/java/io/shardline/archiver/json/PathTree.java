package io.shardline.archiver.json;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Paths through nested objects, and a walk that finds them all in one pass over a document as jsonb prints it. */
final class PathTree {
    private static final VarHandle WORD = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long ONES = 0x0101010101010101L;
    private static final int MAX_DEPTH = 3;
    private static final int MAX_CHILDREN = 64;
    private static final Pattern PLAIN_KEY = Pattern.compile("[\\w :@#-]{1,64}");

    private final String path;
    private final byte[] key;
    private final int depth;
    private final List<PathTree> children = new ArrayList<>();
    private int slot = -1;

    interface Visitor {
        void visit(PathTree member, byte[] json, int from, int to);
    }

    PathTree() {
        this("", "", 0);
    }

    private PathTree(String path, String key, int depth) {
        this.path = path;
        this.key = key.getBytes(US_ASCII);
        this.depth = depth;
    }

    /** A tree in which each path has its place in the list as its slot. */
    static PathTree of(List<String> paths) {
        PathTree root = new PathTree();
        for (int slot = 0; slot < paths.size(); slot++) {
            PathTree node = root;
            for (String key : paths.get(slot).split("/", -1)) {
                PathTree known = node.child(key.getBytes(US_ASCII), 0, key.length());
                node = known != null ? known : node.add(key);
            }
            node.slot = slot;
        }
        return root;
    }

    /** Its keys, joined by slashes. */
    String path() {
        return path;
    }

    /** Negative if this path only leads to others. */
    int slot() {
        return slot;
    }

    /**
     * Visits the members that the tree has, and returns where the value ends.
     *
     * @param learn whether the tree takes on the paths that it meets
     */
    int walk(byte[] json, int from, int end, boolean learn, Visitor visitor) {
        if (json[from] != '{' || (children.isEmpty() && !learn)) {
            return endOfValue(json, from, end);
        }
        int at = from + 1;
        while (json[at] != '}') {
            int keyEnd = endOfString(json, at);
            PathTree child = child(json, at + 1, keyEnd - 1);
            if (child == null && learn) {
                child = learn(new String(json, at + 1, keyEnd - at - 2, US_ASCII));
            }
            int value = keyEnd + ": ".length();
            at = child == null ? endOfValue(json, value, end) : child.walk(json, value, end, learn, visitor);
            if (child != null) {
                visitor.visit(child, json, value, at);
            }
            at += json[at] == ',' ? ", ".length() : 0;
        }
        return at + 1;
    }

    private @Nullable PathTree child(byte[] json, int from, int to) {
        for (int i = 0; i < children.size(); i++) {
            PathTree child = children.get(i);
            if (child.key.length == to - from && Arrays.equals(child.key, 0, to - from, json, from, to)) {
                return child;
            }
        }
        return null;
    }

    private @Nullable PathTree learn(String name) {
        return depth < MAX_DEPTH
                        && children.size() < MAX_CHILDREN
                        && PLAIN_KEY.matcher(name).matches()
                ? add(name)
                : null;
    }

    private PathTree add(String name) {
        PathTree child = new PathTree(depth == 0 ? name : path + "/" + name, name, depth + 1);
        children.add(child);
        return child;
    }

    private static int endOfValue(byte[] json, int from, int end) {
        int open = 0;
        int at = from;
        while (at < end) {
            byte next = json[at];
            if (next == '"') {
                at = endOfString(json, at);
            } else if (open == 0 && (next == ',' || next == '}')) {
                break;
            } else {
                open += next == '{' || next == '[' ? 1 : next == '}' || next == ']' ? -1 : 0;
                at++;
            }
        }
        return at;
    }

    /** Most of a document is strings, so this looks for quotes and backslashes in eight bytes at a time. */
    private static int endOfString(byte[] json, int quote) {
        int at = quote + 1;
        while (true) {
            for (; at + Long.BYTES <= json.length; at += Long.BYTES) {
                long word = (long) WORD.get(json, at);
                long found = firstZero(word ^ (ONES * '"')) | firstZero(word ^ (ONES * '\\'));
                if (found != 0) {
                    at += Long.numberOfTrailingZeros(found) / Byte.SIZE;
                    break;
                }
            }
            if (json[at] == '"') {
                return at + 1;
            }
            at += json[at] == '\\' ? 2 : 1;
        }
    }

    /** The lowest bit that is set lies in the word's first zero byte. */
    private static long firstZero(long word) {
        return (word - ONES) & ~word & (ONES << 7);
    }
}
