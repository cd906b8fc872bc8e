package io.shardline.archiver.type;

import static org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit.MICROS;
import static org.apache.parquet.schema.LogicalTypeAnnotation.dateType;
import static org.apache.parquet.schema.LogicalTypeAnnotation.intType;
import static org.apache.parquet.schema.LogicalTypeAnnotation.stringType;
import static org.apache.parquet.schema.LogicalTypeAnnotation.timestampType;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.BINARY;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.BOOLEAN;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.DOUBLE;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.FLOAT;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT32;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT64;

import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;
import io.shardline.archiver.type.ScalarType.Reader;
import io.shardline.archiver.type.ScalarType.Writer;
import java.time.LocalDate;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.ObjLongConsumer;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** The natural Parquet type of each PostgreSQL type that has one. */
final class ScalarTypes {
    private static final long DAY = 86_400_000_000L;

    /** PostgreSQL counts from 2000, Parquet from 1970. */
    private static final long EPOCH = LocalDate.of(2000, 1, 1).toEpochDay();

    /** Outside these years, readers disagree on calendars and notation. */
    private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();

    private static final long END_DAY = LocalDate.of(10_000, 1, 1).toEpochDay();

    static final Reader BITS = (wire, at, length, into) -> {
        into.add(BinaryIntegers.integer(wire, at, length));
        return true;
    };
    static final Reader BYTES = (wire, at, length, into) -> {
        into.add(wire, at, length);
        return true;
    };
    /** The text follows one byte with the version of jsonb's binary format. */
    private static final Reader JSONB =
            (wire, at, length, into) -> wire[at] == 1 && BYTES.read(wire, at + 1, length - 1, into);

    private static final Reader DATE = within(FIRST_DAY, END_DAY, EPOCH);
    private static final Reader TIMESTAMP = within(FIRST_DAY * DAY, END_DAY * DAY, EPOCH * DAY);

    static final Writer VERBATIM = (values, i, out) -> out.raw(values.bytes(), values.start(i), values.length(i));

    private ScalarTypes() {}

    /** Returns nothing for a type whose values are stored as text. */
    static Optional<ScalarType> of(PgType type, List<Integer> modifiers) {
        return Optional.ofNullable(
                switch (type) {
                    case BOOLEAN -> number(type, BOOLEAN, null, BITS, (out, bit) -> out.bool(bit != 0));
                    case INT2 -> number(type, INT32, intType(16, true), BITS, TextBuffer::integer);
                    case INT4 -> number(type, INT32, null, BITS, TextBuffer::integer);
                    case INT8 -> number(type, INT64, null, BITS, TextBuffer::integer);
                    case NUMERIC -> Decimals.of(modifiers).type();
                    case FLOAT4 ->
                        number(type, FLOAT, null, BITS, (out, bits) -> out.float4(Float.intBitsToFloat((int) bits)));
                    case FLOAT8 ->
                        number(type, DOUBLE, null, BITS, (out, bits) -> out.float8(Double.longBitsToDouble(bits)));
                    case DATE ->
                        number(type, INT32, dateType(), DATE, TextBuffer::date).printing(farTime(type));
                    // Spark 3.5 refuses a file that marks a column as TIME or UUID.
                    case TIME -> number(type, INT64, null, BITS, TextBuffer::time);
                    case UUID -> fixed(type, 16, null, BYTES, ScalarTypes::writeUuid);
                    case TIMESTAMP ->
                        number(type, INT64, timestampType(false, MICROS), TIMESTAMP, TextBuffer::timestamp)
                                .printing(farTime(type));
                    case TIMESTAMPTZ ->
                        number(type, INT64, timestampType(true, MICROS), TIMESTAMP, TextBuffer::timestamptz)
                                .printing(farTime(type));
                    // DuckDB would validate every value of a column that is marked as JSON.
                    case TEXT, VARCHAR, BPCHAR, NAME, JSON -> string(type);
                    case JSONB -> type(type, BINARY, stringType(), JSONB, VERBATIM);
                    case BYTEA -> type(type, BINARY, null, BYTES, ScalarTypes::writeBytea);
                    case MONEY, TIMETZ, INTERVAL, OTHER -> null;
                });
    }

    static ScalarType string(PgType cast) {
        return type(cast, BINARY, stringType(), BYTES, VERBATIM);
    }

    private static ScalarType number(
            PgType cast,
            PrimitiveTypeName physical,
            @Nullable LogicalTypeAnnotation logical,
            Reader reader,
            ObjLongConsumer<TextBuffer> writer) {
        return type(cast, physical, logical, reader, (values, i, out) -> writer.accept(out, values.number(i)));
    }

    static ScalarType type(
            PgType cast,
            PrimitiveTypeName physical,
            @Nullable LogicalTypeAnnotation logical,
            Reader reader,
            Writer writer) {
        return new ScalarType(cast, new ColumnLayout(physical, logical, 0, false, false), reader, writer, null);
    }

    static ScalarType fixed(
            PgType cast, int bytes, @Nullable LogicalTypeAnnotation logical, Reader reader, Writer writer) {
        return new ScalarType(
                cast, new ColumnLayout(FIXED_LEN_BYTE_ARRAY, logical, bytes, false, false), reader, writer, null);
    }

    /** Reads a count from PostgreSQL's epoch, and takes it if it lies in [first, end) from Parquet's. */
    private static Reader within(long first, long end, long epoch) {
        return (wire, at, length, into) -> {
            long value = BinaryIntegers.integer(wire, at, length);
            boolean fits = value >= first - epoch && value < end - epoch;
            if (fits) {
                into.add(value + epoch);
            }
            return fits;
        };
    }

    /** Prints an infinity, or a date or timestamp of any year. */
    private static ScalarType.Printer farTime(PgType type) {
        return (wire, at, length) -> {
            long value = BinaryIntegers.integer(wire, at, length);
            long infinity = type == PgType.DATE ? Integer.MAX_VALUE : Long.MAX_VALUE;
            if (value == infinity || value == ~infinity) {
                return value > 0 ? "infinity" : "-infinity";
            }
            LocalDate date = LocalDate.ofEpochDay(EPOCH + (type == PgType.DATE ? value : Math.floorDiv(value, DAY)));
            int year = date.getYear();
            TextBuffer text = new TextBuffer();
            text.text(String.format(
                    Locale.ROOT,
                    "%04d-%02d-%02d",
                    year > 0 ? year : 1 - year,
                    date.getMonthValue(),
                    date.getDayOfMonth()));
            if (type != PgType.DATE) {
                text.ascii(' ');
                text.time(Math.floorMod(value, DAY));
            }
            return text + (type == PgType.TIMESTAMPTZ ? "+00" : "") + (year > 0 ? "" : " BC");
        };
    }

    private static void writeBytea(ValueBuffer values, int index, TextBuffer out) {
        out.bytea(values.bytes(), values.start(index), values.length(index));
    }

    private static void writeUuid(ValueBuffer values, int index, TextBuffer out) {
        out.uuid(values.bytes(), values.start(index));
    }
}
