package io.shardline.archiver.type;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.text.TextBuffer;
import java.util.stream.IntStream;

/**
 * Arrays in PostgreSQL's binary format: the number of dimensions, a flag and the element type, then a size and a lower
 * bound for each dimension, and then the elements.
 */
final class BinaryArrays {
    private static final int HEADER_BYTES = 12;
    private static final int DIMENSION_BYTES = 8;

    private BinaryArrays() {}

    /** Adds an array as a list, or adds nothing and returns false if a list cannot hold it. */
    static boolean read(ScalarType type, byte[] wire, int start, Chunk into) {
        int dimensions = BinaryIntegers.int32(wire, start);
        if (dimensions == 0) {
            into.addSlot(Chunk.EMPTY_LIST);
            return true;
        }
        if (dimensions != 1 || lowerBound(wire, start, 0) != 1) {
            return false;
        }
        int slotsBefore = into.slotCount();
        int valuesBefore = into.values().size();
        int at = start + HEADER_BYTES + DIMENSION_BYTES;
        for (int i = 0, count = size(wire, start, 0); i < count; i++) {
            int length = BinaryIntegers.int32(wire, at);
            at += Integer.BYTES;
            into.addSlot((length < 0 ? Chunk.NULL_ELEMENT : Chunk.ELEMENT) | (i == 0 ? 0 : Chunk.CONTINUES));
            if (length >= 0 && !type.reader().read(wire, at, length, into.values())) {
                into.truncate(slotsBefore, valuesBefore);
                return false;
            }
            at += Math.max(length, 0);
        }
        return true;
    }

    /** Writes the literal of an array that is not empty. */
    static void print(ScalarType type, byte[] wire, int start, TextBuffer out) {
        int dimensions = BinaryIntegers.int32(wire, start);
        if (IntStream.range(0, dimensions).anyMatch(i -> lowerBound(wire, start, i) != 1)) {
            for (int i = 0; i < dimensions; i++) {
                int lower = lowerBound(wire, start, i);
                out.text("[" + lower + ":" + (lower + size(wire, start, i) - 1) + "]");
            }
            out.ascii('=');
        }
        print(type, wire, start, 0, start + HEADER_BYTES + dimensions * DIMENSION_BYTES, out);
    }

    /** Returns where the elements of this dimension end. */
    private static int print(ScalarType type, byte[] wire, int start, int dimension, int from, TextBuffer out) {
        boolean innermost = dimension == BinaryIntegers.int32(wire, start) - 1;
        TextBuffer element = new TextBuffer();
        int at = from;
        for (int i = 0; i < size(wire, start, dimension); i++) {
            out.ascii(i == 0 ? '{' : ',');
            if (!innermost) {
                at = print(type, wire, start, dimension + 1, at, out);
                continue;
            }
            int length = BinaryIntegers.int32(wire, at);
            at += Integer.BYTES;
            if (length < 0) {
                out.text("NULL");
            } else {
                element.truncate(0);
                type.print(wire, at, length, element);
                out.quoted(element.array(), 0, element.length());
                at += length;
            }
        }
        out.ascii('}');
        return at;
    }

    private static int size(byte[] wire, int start, int dimension) {
        return BinaryIntegers.int32(wire, start + HEADER_BYTES + dimension * DIMENSION_BYTES);
    }

    private static int lowerBound(byte[] wire, int start, int dimension) {
        return BinaryIntegers.int32(wire, start + HEADER_BYTES + dimension * DIMENSION_BYTES + Integer.BYTES);
    }
}
