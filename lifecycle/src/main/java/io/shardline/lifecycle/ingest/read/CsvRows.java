package io.shardline.lifecycle.ingest.read;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import io.shardline.catalog.ShardlineException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** CSV with a header. As in COPY, an empty field is NULL unless it is quoted. */
final class CsvRows extends AbstractBaseCsvCallbackHandler<InputRow> implements RowSource {
    static final String SEPARATORS = ",;\t|";

    /** The line that Excel takes to name the separator. */
    private static final Pattern SEPARATOR_LINE = Pattern.compile("sep=([^\"])");

    private static final int UNNAMED = -2;

    private final Body body;
    private final int fieldCount;
    private final Names names;
    private final boolean emptyIsNull;
    private final boolean hasSeparatorLine;

    /** Whether a space follows each separator, as the header shows. */
    private final boolean spaced;

    private final Iterator<InputRow> rows;
    private final List<@Nullable String> cells = new ArrayList<>();

    /** For each column of the file, its field. Empty until the header is read. */
    private int[] fields = new int[0];

    /** So far, an empty line or the bare separators that a spreadsheet saves for an empty row. */
    private boolean blank;

    CsvRows(Body body, int fieldCount, Names names, boolean emptyIsNull) {
        this.emptyIsNull = emptyIsNull;
        this.body = body;
        this.fieldCount = fieldCount;
        this.names = names;
        Matcher declared = SEPARATOR_LINE.matcher(body.start());
        hasSeparatorLine = declared.matches();
        char separator = hasSeparatorLine ? declared.group(1).charAt(0) : separatorOf(body.start(), names);
        spaced = body.start().contains(separator + " ")
                && body.start().replace(separator + " ", "").indexOf(separator) < 0;
        rows = CsvReader.builder()
                .fieldSeparator(separator)
                .trimWhitespacesAroundQuotes(spaced)
                .allowUnclosedQuote(false)
                .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                .maxBufferSize(Integer.MAX_VALUE / 2) // the body has the limit
                .build(this, body)
                .iterator();
    }

    /** The one under which the header names the most columns. */
    private static char separatorOf(String header, Names names) {
        char best = ',';
        long most = 0;
        for (int i = 0; i < SEPARATORS.length(); i++) {
            char separator = SEPARATORS.charAt(i);
            long known = Arrays.stream(header.replace("\"", "").split("[\r\n" + separator + "]", -1))
                    .filter(names::isKnown)
                    .count();
            if (known > most) {
                most = known;
                best = separator;
            }
        }
        return best;
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        try {
            return rows.hasNext() ? rows.next() : null;
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            throw e.getCause() instanceof ShardlineException ours
                    ? ours
                    : error(String.valueOf(e.getMessage()), "A quote inside a quoted field is written twice");
        }
    }

    @Override
    protected void handleBegin(long startingLine) {
        body.beginRecord(startingLine);
        cells.clear();
        blank = true;
    }

    @Override
    protected void handleField(int index, char[] buffer, int offset, int length, boolean quoted) {
        int gap = spaced && !quoted && index > 0 && length > 0 && buffer[offset] == ' ' ? 1 : 0;
        String cell = length == gap && (emptyIsNull || !quoted) ? null : new String(buffer, offset + gap, length - gap);
        if (!quoted
                && cell != null
                && buffer[offset] == ' '
                && cell.stripLeading().startsWith("\"")) {
            throw error(
                    "field " + (index + 1) + " has a space before its opening quote",
                    "Remove the space, or quote the whole field");
        }
        blank = blank && (cell == null || (!quoted && cell.isBlank()));
        // Cells past the header's are refused anyway, and there may be millions.
        if (fields.length == 0 || index <= fields.length) {
            cells.add(cell);
        }
    }

    @Override
    protected @Nullable InputRow buildRecord() {
        if (blank || (hasSeparatorLine && getStartingLineNumber() == 1)) {
            return null;
        }
        if (fields.length == 0) {
            fields = readHeader();
            return null;
        }
        if (getFieldCount() != fields.length) {
            throw error(
                    "it has " + getFieldCount() + " fields, but the header has " + fields.length,
                    "A value that holds the separator needs double quotes");
        }
        InputRow row = new InputRow(getStartingLineNumber(), fieldCount);
        for (int i = 0; i < fields.length; i++) {
            String cell = cells.get(i);
            if (fields[i] >= 0) {
                row.set(fields[i], cell);
            } else if (fields[i] == UNNAMED && cell != null && !cell.isBlank()) {
                throw error("field " + (i + 1) + " has a value, but no name in the header", "Name it, or remove it");
            }
        }
        return row;
    }

    private int[] readHeader() {
        if (cells.stream().noneMatch(cell -> cell != null && names.isKnown(cell))) {
            throw error(
                    "this is no header: it names no column of the table", "The first line must name some of " + names);
        }
        int[] header = new int[cells.size()];
        boolean[] seen = new boolean[fieldCount];
        for (int i = 0; i < header.length; i++) {
            String name = cells.get(i);
            if (name == null || name.isBlank()) {
                header[i] = UNNAMED;
                continue;
            }
            header[i] = names.fieldOf(name, getStartingLineNumber());
            if (header[i] != Names.SKIP) {
                if (seen[header[i]]) {
                    throw error("the header names the column " + InputRow.excerpt(name) + " twice", "Remove one");
                }
                seen[header[i]] = true;
            }
        }
        return header;
    }

    private ShardlineException error(String cause, String remedy) {
        return InputRow.error(getStartingLineNumber(), null, cause, remedy);
    }
}
