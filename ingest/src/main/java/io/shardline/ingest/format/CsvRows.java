package io.shardline.ingest.format;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** CSV with a header. As in COPY, the text for NULL is empty by default, and does not count when it is quoted. */
final class CsvRows extends AbstractBaseCsvCallbackHandler<InputRow> implements RowSource {
    /** The line that Excel takes to name the separator. */
    private static final Pattern SEPARATOR_LINE = Pattern.compile("sep=([^\"])");

    private static final String OR_TEXT = ". If the file has backslash escapes instead, set the option format to text";
    private static final String QUOTE_SEPARATORS = "A value that holds the separator needs double quotes" + OR_TEXT;

    private final InputText body;
    private final List<InputField> fields;
    private final FieldMatcher names;
    private final String nullText;
    private final boolean emptyIsNull;
    private final boolean hasSeparatorLine;

    /** Whether a space follows each separator, as the header shows. */
    private final boolean spaced;

    private final DecimalMarks decimals;
    private final ExportSigns signs;
    private final Iterator<InputRow> rows;
    private final List<@Nullable String> cells = new ArrayList<>();
    private @Nullable Header header;

    /**
     * Whether the row is so far an empty line, or just the bare separators that a spreadsheet saves for an empty row.
     */
    private boolean blank;

    CsvRows(InputText body, List<InputField> fields, FieldMatcher names, Notation notation) {
        this.body = body;
        this.fields = fields;
        this.names = names;
        nullText = Objects.requireNonNullElse(notation.nullText(), "");
        emptyIsNull = notation.emptyIsNull();
        Matcher declared = SEPARATOR_LINE.matcher(body.start());
        hasSeparatorLine = declared.matches();
        char separator = hasSeparatorLine ? declared.group(1).charAt(0) : Header.separatorOf(body.start(), names);
        spaced = body.start().contains(separator + " ")
                && body.start().replace(separator + " ", "").indexOf(separator) < 0;
        // A spreadsheet that writes decimal commas separates its cells with one of these.
        decimals = new DecimalMarks(fields, notation.decimal(), separator == ';' || separator == '\t');
        signs = new ExportSigns(notation, separator, body.start().contains("\""));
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

    @Override
    public @Nullable InputRow next() throws IOException {
        try {
            return rows.hasNext() ? rows.next() : null;
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            throw e.getCause() instanceof ShardlineException ours
                    ? ours
                    : error(String.valueOf(e.getMessage()), "A quote inside a quoted field is written twice" + OR_TEXT);
        }
    }

    @Override
    public void settle(List<InputRow> chunk) {
        decimals.settle(chunk);
    }

    @Override
    public Optional<ShardlineException> doubt() {
        return signs.doubt().or(decimals::doubt);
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
        String cell = length == gap ? "" : new String(buffer, offset + gap, length - gap);
        if (!quoted
                && length > 0
                && buffer[offset] == ' '
                && cell.stripLeading().startsWith("\"")) {
            throw error(
                    "field " + (index + 1) + " has a space before its opening quote",
                    "Remove the space, or quote the whole field");
        }
        blank = blank && (quoted ? emptyIsNull && cell.isEmpty() : cell.isBlank());
        if (header == null) {
            cells.add(cell);
        } else if (header.hasRoomFor(index)) {
            boolean isNull = (!quoted && cell.equals(nullText)) || (emptyIsNull && cell.isEmpty());
            int field = header.fieldAt(index);
            if (!isNull && field >= 0 && ExportSigns.isWorthALook(cell, quoted)) {
                signs.inspect(cell, quoted, getStartingLineNumber(), fields.get(field));
            }
            cells.add(isNull ? null : cell);
        }
    }

    @Override
    protected @Nullable InputRow buildRecord() {
        if (blank || (hasSeparatorLine && getStartingLineNumber() == 1)) {
            return null;
        }
        if (header == null) {
            header = new Header(cells, getStartingLineNumber(), fields.size(), names);
            return null;
        }
        return header.row(getStartingLineNumber(), cells, getFieldCount(), QUOTE_SEPARATORS);
    }

    private ShardlineException error(String cause, String remedy) {
        return InputRow.error(getStartingLineNumber(), null, cause, remedy);
    }
}
