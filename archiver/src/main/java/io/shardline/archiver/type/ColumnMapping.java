package io.shardline.archiver.type;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ChunkCursor;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.CopyTextWriter;
import io.shardline.archiver.text.TextBuffer;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a column travels between PostgreSQL and Parquet: as a natural type, as a list of one, or as text. */
public final class ColumnMapping {
    /** Holds any value of any type, as PostgreSQL prints it. */
    public static final ColumnMapping TEXT = new ColumnMapping(ScalarTypes.string(PgType.TEXT), false);

    private final ScalarType type;
    private final boolean array;

    private ColumnMapping(ScalarType type, boolean array) {
        this.type = type;
        this.array = array;
    }

    /** Takes the name of a built-in type, as {@code format_type} prints it. */
    public static Optional<ColumnMapping> natural(String type) {
        TypeName name = TypeName.parse(type);
        return ScalarTypes.of(name.base(), name.modifiers()).map(scalar -> new ColumnMapping(scalar, name.array()));
    }

    public ColumnLayout layout() {
        return array ? type.layout().asList() : type.layout();
    }

    /** The SQL that yields what {@link #read} expects. */
    public String select(String expression) {
        // IS NULL also holds for a row of NULLs, and a cast to text is not always the output function.
        return this == TEXT
                ? "CASE WHEN pg_catalog.num_nulls(%1$s) = 0 THEN pg_catalog.concat(%1$s) END".formatted(expression)
                : "(%s)::pg_catalog.%s%s".formatted(expression, type.cast().catalogName(), array ? "[]" : "");
    }

    /** Adds a value in binary format. Returns false, and spoils the chunk, if this mapping cannot hold it. */
    public boolean read(byte[] wire, int at, int length, Chunk into) {
        if (array) {
            return readArray(wire, at, into);
        }
        into.addSlot(1);
        return type.reader().read(wire, at, length, into.values());
    }

    /**
     * A binary array has its number of dimensions, a flag and the element type, then a size and a lower bound for each
     * dimension, and then the elements.
     */
    private boolean readArray(byte[] wire, int start, Chunk into) {
        int dimensions = BinaryIntegers.int32(wire, start);
        if (dimensions == 0) {
            into.addSlot(Chunk.EMPTY_LIST);
            return true;
        }
        if (dimensions != 1 || BinaryIntegers.int32(wire, start + 16) != 1) {
            return false;
        }
        int at = start + 20;
        for (int i = 0, count = BinaryIntegers.int32(wire, start + 12); i < count; i++) {
            int length = BinaryIntegers.int32(wire, at);
            at += Integer.BYTES;
            into.addSlot((length < 0 ? Chunk.NULL_ELEMENT : Chunk.ELEMENT) | (i == 0 ? 0 : Chunk.CONTINUES));
            if (length >= 0 && !type.reader().read(wire, at, length, into.values())) {
                return false;
            }
            at += Math.max(length, 0);
        }
        return true;
    }

    /** Writes the cursor's next row as one field. */
    public void writeNext(ChunkCursor cursor, CopyTextWriter out) throws IOException {
        int level = cursor.nextLevel();
        ValueBuffer values = cursor.values();
        if (level == Chunk.NULL) {
            out.nullField();
        } else if (array) {
            TextBuffer literal = arrayLiteral(level, cursor);
            out.field(literal.array(), 0, literal.length());
        } else if (!values.isBinary()) {
            type.writer().write(values, cursor.nextValue(), out.plainField());
        } else if (type.writer() == ScalarTypes.VERBATIM) {
            int index = cursor.nextValue();
            out.field(values.bytes(), values.start(index), values.length(index));
        } else {
            TextBuffer text = new TextBuffer();
            type.writer().write(values, cursor.nextValue(), text);
            out.field(text.array(), 0, text.length());
        }
    }

    private TextBuffer arrayLiteral(int firstLevel, ChunkCursor cursor) {
        TextBuffer literal = new TextBuffer();
        TextBuffer element = new TextBuffer();
        literal.ascii('{');
        for (int level = firstLevel; level != Chunk.EMPTY_LIST; level = cursor.nextLevel()) {
            if (level == Chunk.NULL_ELEMENT) {
                literal.text("NULL");
            } else {
                element.truncate(0);
                type.writer().write(cursor.values(), cursor.nextValue(), element);
                literal.quoted(element.array(), 0, element.length());
            }
            if (!cursor.rowContinues()) {
                break;
            }
            literal.ascii(',');
        }
        literal.ascii('}');
        return literal;
    }

    /** The input text of a least or greatest value. */
    public @Nullable String boundText(@Nullable ValueBuffer bound) {
        if (bound == null) {
            return null;
        }
        TextBuffer text = new TextBuffer();
        type.writer().write(bound, 0, text);
        return text.toString();
    }
}
