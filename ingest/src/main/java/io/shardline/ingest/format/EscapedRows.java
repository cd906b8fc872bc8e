package io.shardline.ingest.format;

import static io.shardline.ingest.format.Characters.END;

import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The text format of PostgreSQL's COPY and of MySQL's INTO OUTFILE, with a header. The header shows the separator, the
 * line ending, and whether quotes enclose values.
 */
final class EscapedRows implements RowSource {
    private static final String NULL_MARK = "\\N";
    private static final String END_MARK = "\\.";

    private final InputText body;
    private final Characters text;
    private final List<InputField> fields;
    private final FieldMatcher names;
    private final Notation notation;
    private final char separator;
    private final boolean enclosed;
    private final DecimalMarks decimals;
    private final StringBuilder raw = new StringBuilder();
    private final List<@Nullable String> cells = new ArrayList<>();
    private @Nullable Header header;
    private long line;
    private boolean crlf;
    private boolean sawNullMark;

    /** The mysql client writes NULL as a word, which in other exports is text. */
    private @Nullable ShardlineException nullWord;

    /** MySQL may enclose values under a header that was added by hand, while PostgreSQL's quotes are data. */
    private @Nullable ShardlineException bareQuotes;

    /** An export that encloses its values has no escapes for control characters or for the separator. */
    private boolean sawBareEscape;

    EscapedRows(InputText body, List<InputField> fields, FieldMatcher names, Notation notation) {
        this.body = body;
        this.fields = fields;
        this.names = names;
        this.notation = notation;
        text = new Characters(body);
        separator = Header.separatorOf(body.start(), names);
        enclosed = body.start().contains("\"");
        decimals =
                new DecimalMarks(fields, Objects.requireNonNullElse(notation.decimal(), Notation.Decimal.POINT), false);
    }

    @Override
    public @Nullable InputRow next() throws IOException {
        while (text.peek() != END) {
            line = text.line();
            body.beginRecord(line);
            int count = readCells();
            if (count == 1 && (raw.isEmpty() || END_MARK.contentEquals(raw))) {
                continue;
            }
            if (header != null) {
                return header.row(line, cells, count, "A separator or a line break in a value needs a backslash");
            }
            header = new Header(cells, line, fields.size(), names);
        }
        return null;
    }

    @Override
    public void settle(List<InputRow> rows) {
        decimals.settle(rows);
    }

    @Override
    public Optional<ShardlineException> doubt() {
        return Optional.ofNullable(sawNullMark ? null : nullWord)
                .or(() -> Optional.ofNullable(sawBareEscape ? null : bareQuotes));
    }

    private int readCells() throws IOException {
        cells.clear();
        int count = 0;
        for (boolean more = true; more; count++) {
            raw.setLength(0);
            boolean quoted = enclosed && text.take('"');
            if (quoted) {
                readToClosingQuote();
            }
            int length = raw.length();
            more = readToSeparator();
            if (quoted && raw.length() > length) {
                throw error(count, "text follows the closing quote", "A quote in a value needs a backslash");
            }
            if (header == null || header.hasRoomFor(count)) {
                cells.add(value(raw.toString(), quoted, count));
            }
        }
        return count;
    }

    private void readToClosingQuote() throws IOException {
        for (int c = text.next(); c != '"' || text.take('"'); c = text.next()) {
            if (c == END) {
                throw InputRow.error(line, null, "a quote is never closed", "Check that the input is whole");
            }
            keep(c);
        }
    }

    /** Returns false at the end of the row. MySQL leaves a lone carriage return or line feed in a value unescaped. */
    private boolean readToSeparator() throws IOException {
        for (int c = text.next(); c != separator; c = text.next()) {
            if (c == '\r' && (crlf || header == null) && text.take('\n')) {
                crlf = true;
                return false;
            }
            if (c == END || (c == '\n' && !crlf)) {
                return false;
            }
            keep(c);
        }
        return true;
    }

    private void keep(int c) throws IOException {
        raw.append((char) c);
        if (c == '\\') {
            if (text.peek() == END) {
                throw InputRow.error(line, null, "the input ends with a backslash", "Check that it is whole");
            }
            raw.append((char) text.next());
        }
    }

    private @Nullable String value(String cell, boolean quoted, int index) {
        if (cell.isEmpty() && notation.emptyIsNull()) {
            return null;
        }
        if (quoted) {
            return unescaped(cell, index);
        }
        if (cell.equals(NULL_MARK) || cell.equals(notation.nullText())) {
            sawNullMark = true;
            return null;
        }
        if (nullWord == null && notation.nullText() == null && header != null && cell.equals("NULL")) {
            nullWord = error(index, "\"NULL\" could be NULL or text", "Set the option null to NULL, or else to \\N");
        }
        if (bareQuotes == null && separator != '\t' && cell.startsWith("\"")) {
            bareQuotes = error(
                    index,
                    "the quote that starts " + InputRow.excerpt(cell) + " could be part of the value",
                    "If quotes enclose values, quote the names in the header too. If not, export with tabs");
        }
        return unescaped(cell, index);
    }

    private String unescaped(String cell, int index) {
        if (cell.indexOf('\\') < 0) {
            return cell;
        }
        StringBuilder value = new StringBuilder(cell.length());
        for (int i = 0; i < cell.length(); i++) {
            char c = cell.charAt(i);
            value.append(c == '\\' ? meaning(cell.charAt(++i), index) : c);
        }
        return value.toString();
    }

    /**
     * The character that an escape stands for. Other letters and digits are refused, because the two databases read
     * them differently and neither writes them.
     */
    private char meaning(char escaped, int index) {
        int known = "bfnrtv".indexOf(escaped);
        sawBareEscape |= known >= 0 || escaped == separator;
        if (known >= 0) {
            return "\b\f\n\r\t\u000b".charAt(known);
        }
        if (escaped == '0') {
            throw error(index, "\\0 is a zero byte, which PostgreSQL's text cannot hold", "Remove it");
        }
        if (Character.isLetterOrDigit(escaped)) {
            throw error(
                    index,
                    "\\" + escaped + " is no escape that PostgreSQL or MySQL writes",
                    "If backslashes are plain characters in this file, set the option format to csv");
        }
        return escaped;
    }

    private ShardlineException error(int index, String cause, String remedy) {
        int field = header == null ? -1 : header.fieldAt(index);
        return InputRow.error(line, field < 0 ? null : fields.get(field).name(), cause, remedy);
    }
}
