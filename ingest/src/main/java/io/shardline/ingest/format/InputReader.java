package io.shardline.ingest.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads an input of any format, which its content decides, and gives each value as text for PostgreSQL. */
public final class InputReader implements Closeable {
    /** Parquet's index is at its end, so a stream of it is first copied to disk. */
    private static final long MAX_SPOOLED_BYTES = 1L << 30;

    private static final int CHUNK_SIZE = 1 << 20;
    private static final byte[] GZIP_START = {0x1f, (byte) 0x8b};

    /** The byte after the mark starts a Thrift structure, and tells Parquet from a column named PAR1. */
    private static final byte[] PARQUET_START = "PAR1\u0015".getBytes(US_ASCII);

    private final Upload upload;
    private final List<InputField> fields;
    private final FieldMatcher names;
    private final Notation notation;
    private final Charset encoding;
    private final RowLimit.Allowance allowance;
    private final Coercions coercions;
    private @Nullable InputStream bytes;
    private @Nullable InputSpool spool;
    private @Nullable ParquetInput parquet;
    private @Nullable RowSource source;
    private boolean json;
    private boolean ended;

    public InputReader(
            Upload upload,
            List<InputField> fields,
            Notation notation,
            Charset encoding,
            boolean skipUnknown,
            RowLimit rowLimit) {
        this.upload = upload;
        this.fields = fields;
        this.notation = notation;
        this.encoding = encoding;
        allowance = rowLimit.newAllowance();
        names = new FieldMatcher(fields, skipUnknown);
        coercions = new Coercions(fields, notation);
    }

    /** Some rows, or none at the end. A {@link #doubt} that is left at the end is thrown. */
    public List<InputRow> next() throws IOException {
        if (source == null) {
            source = open();
        }
        List<InputRow> rows = new ArrayList<>();
        for (long size = 0; size < CHUNK_SIZE && !ended; ) {
            InputRow row = source.next();
            ended = row == null;
            if (row != null) {
                rows.add(row);
                size += row.size();
            }
        }
        source.settle(rows);
        rows.forEach(coercions::apply);
        Optional<ShardlineException> doubt = doubt();
        if (ended && doubt.isPresent()) {
            throw doubt.get();
        }
        return rows;
    }

    /** The error for a value that was read on an assumption, which later rows may still prove. */
    public Optional<ShardlineException> doubt() {
        return Optional.ofNullable(source).flatMap(RowSource::doubt);
    }

    /**
     * Returns false if the value holds half of a surrogate pair, which would be sent as a question mark. Outside JSON,
     * whose escapes can spell any half, the only one that occurs is the mark for undecodable bytes, so a quick search
     * is enough.
     */
    public boolean isText(String value) {
        if (!json && value.indexOf(InputText.UNDECODABLE) < 0) {
            return true;
        }
        for (int i = 0; i < value.length(); i++) {
            if (Character.isSurrogate(value.charAt(i))) {
                return value.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE);
            }
        }
        return true;
    }

    private RowSource open() throws IOException {
        bytes = new BufferedInputStream(upload.bytes());
        boolean gzip = startsWith(bytes, GZIP_START);
        if (gzip) {
            bytes = new BufferedInputStream(new WholeGzip(bytes));
        }
        if (startsWith(bytes, PARQUET_START)) {
            requireNoTextOptions("Parquet");
            Path file = upload.file();
            parquet = new ParquetInput(file == null || gzip ? spooled(bytes) : file, allowance);
            return new ParquetRows(parquet, fields, names, coercions);
        }
        InputText body = new InputText(bytes, encoding, allowance);
        String start = body.start().stripLeading();
        if (start.isEmpty()) {
            throw InputRow.error(1, null, "the input is empty", "Check what made it");
        }
        if (start.startsWith("{") || start.startsWith("[")) {
            requireNoTextOptions("JSON");
            json = true;
            JsonObjects objects = new JsonObjects(fields, names, coercions);
            return start.startsWith("{") ? new JsonLines(body, objects) : new JsonArrayRows(body, objects);
        }
        return notation.format() == Notation.Format.TEXT
                ? new EscapedRows(body, fields, names, notation)
                : new CsvRows(body, fields, names, notation);
    }

    private static boolean startsWith(InputStream in, byte[] start) throws IOException {
        in.mark(start.length);
        byte[] found = in.readNBytes(start.length);
        in.reset();
        return Arrays.equals(found, start);
    }

    private void requireNoTextOptions(String format) {
        if (notation.format() != null || notation.nullText() != null || notation.decimal() == Notation.Decimal.COMMA) {
            throw Kind.BAD_INPUT.error(
                    "The input is " + format + ", which has its own way to write NULL, numbers and escapes",
                    "Leave out the options format, null and decimal");
        }
    }

    private Path spooled(InputStream in) throws IOException {
        InputTooLarge tooLarge = new InputTooLarge(
                "Parquet that is sent or gzipped may have at most " + (MAX_SPOOLED_BYTES >> 30) + " GB",
                "Split it, or give the plain file to shardline load");
        if (upload.length() > MAX_SPOOLED_BYTES) {
            throw tooLarge;
        }
        spool = new InputSpool();
        return spool.copy(in, MAX_SPOOLED_BYTES, tooLarge);
    }

    @Override
    @SuppressWarnings("try") // the resources are named only to be closed
    public void close() throws IOException {
        try (allowance;
                InputSpool copy = spool;
                InputStream stream = bytes;
                ParquetInput records = parquet) {
            ended = true;
        }
    }
}
