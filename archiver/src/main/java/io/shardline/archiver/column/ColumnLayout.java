package io.shardline.archiver.column;

import java.util.Arrays;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;
import org.jspecify.annotations.Nullable;

/**
 * How a column looks in Parquet: an optional value, or an optional list of optional values.
 *
 * @param fixedBytes the length of each value of a fixed-length type, and otherwise 0
 * @param side whether it is a side column
 */
public record ColumnLayout(
        PrimitiveTypeName physical,
        @Nullable LogicalTypeAnnotation logical,
        int fixedBytes,
        boolean list,
        boolean side) {
    public static final ColumnLayout SIDE_STRING =
            new ColumnLayout(PrimitiveTypeName.BINARY, LogicalTypeAnnotation.stringType(), 0, false, true);
    public static final ColumnLayout SIDE_INTEGER = new ColumnLayout(PrimitiveTypeName.INT32, null, 0, false, true);

    public ColumnLayout asList() {
        return new ColumnLayout(physical, logical, fixedBytes, true, side);
    }

    /** Format 1 gave every fixed-length value 16 bytes. */
    public ColumnLayout inFormat(int format) {
        return format == 1 && fixedBytes > 0 ? new ColumnLayout(physical, logical, 16, list, side) : this;
    }

    public boolean isBinary() {
        return physical == PrimitiveTypeName.BINARY || physical == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
    }

    public boolean isFloating() {
        return physical == PrimitiveTypeName.FLOAT || physical == PrimitiveTypeName.DOUBLE;
    }

    /** Whether a file's description gives the least and greatest value. */
    public boolean hasRange() {
        return !list && physical != PrimitiveTypeName.BOOLEAN && (!isBinary() || isDecimal());
    }

    /** The size of a plain number. */
    public int width() {
        return physical == PrimitiveTypeName.INT64 || physical == PrimitiveTypeName.DOUBLE ? 8 : 4;
    }

    /** The definition level of a value that is there. */
    public int present() {
        return list ? Chunk.ELEMENT : 1;
    }

    public PrimitiveType leaf(String name) {
        return Types.optional(physical).length(fixedBytes).as(logical).named(name);
    }

    public Type field(int id, String name, int elementId) {
        return list
                ? Types.optionalList()
                        .element(leaf("element").withId(elementId))
                        .id(id)
                        .named(name)
                : leaf(name).withId(id);
    }

    /** Parquet's order, with NaN last. */
    public int compare(ValueBuffer values, int a, int b) {
        if (isFloating()) {
            return Double.compare(floating(values.number(a)), floating(values.number(b)));
        }
        if (!isBinary()) {
            return Long.compare(values.number(a), values.number(b));
        }
        byte[] bytes = values.bytes();
        if (isDecimal() && bytes[values.start(a)] != bytes[values.start(b)]) {
            return Byte.compare(bytes[values.start(a)], bytes[values.start(b)]);
        }
        return Arrays.compareUnsigned(bytes, values.start(a), values.end(a), bytes, values.start(b), values.end(b));
    }

    boolean isNaN(ValueBuffer values, int index) {
        return isFloating() && Double.isNaN(floating(values.number(index)));
    }

    private double floating(long bits) {
        return physical == PrimitiveTypeName.FLOAT ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    private boolean isDecimal() {
        return logical instanceof DecimalLogicalTypeAnnotation;
    }
}
