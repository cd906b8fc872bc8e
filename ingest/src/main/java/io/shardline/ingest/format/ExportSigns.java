package io.shardline.ingest.format;

import io.shardline.support.ShardlineException;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Looks in what is read as CSV for signs that PostgreSQL or MySQL wrote it in their text format. One value that they
 * would not have written, anywhere in the file, shows that it is CSV.
 */
final class ExportSigns {
    /** The characters that those exports put after a backslash, besides the separator and an enclosing quote. */
    private static final String ESCAPED = "\\bfnrtv0\r\n";

    private static final Pattern WINDOWS_SHARE = Pattern.compile("\\\\\\\\[^\\\\]+(?:\\\\[^\\\\]+)++\\\\?");
    private static final Pattern NEEDS_QUOTES = Pattern.compile("[\t\r\n,;]");

    private final boolean nullIsKnown;
    private final char separator;
    private final boolean headerIsQuoted;
    private boolean isCsv;
    private @Nullable ShardlineException doubt;

    ExportSigns(Notation notation, char separator, boolean headerIsQuoted) {
        this.separator = separator;
        this.headerIsQuoted = headerIsQuoted;
        isCsv = notation.format() != null;
        nullIsKnown = isCsv || notation.nullText() != null;
    }

    Optional<ShardlineException> doubt() {
        return isCsv ? Optional.empty() : Optional.ofNullable(doubt);
    }

    /** Most cells can neither be a sign nor disprove one. */
    static boolean isWorthALook(String cell, boolean quoted) {
        return quoted || cell.indexOf('\\') >= 0 || cell.equals("NULL");
    }

    void inspect(String cell, boolean quoted, long line, InputField field) {
        if (!nullIsKnown && !quoted && (cell.equals("\\N") || cell.equals("NULL"))) {
            throw InputRow.error(
                    line,
                    field.name(),
                    InputRow.excerpt(cell) + " could be NULL or text",
                    "If it is NULL, set the option null to " + cell + ". Set the option format to text for a file with"
                            + " backslash escapes, as from PostgreSQL or MySQL, or to csv to keep all text as it is");
        }
        if (isCsv) {
            return;
        }
        isCsv = !couldBeExported(cell, quoted);
        if (!isCsv && doubt == null && suggestsExport(cell, quoted)) {
            doubt = InputRow.error(
                    line,
                    field.name(),
                    InputRow.excerpt(cell) + " reads differently in CSV and in the text format of PostgreSQL and MySQL",
                    "Set the option format to text if backslashes are escapes in this file, or else to csv");
        }
    }

    private boolean couldBeExported(String cell, boolean quoted) {
        for (int i = 0; i < cell.length(); i++) {
            char c = cell.charAt(i);
            if (c == '\\' && i + 1 < cell.length()) {
                char next = cell.charAt(++i);
                if (ESCAPED.indexOf(next) < 0 && next != separator && !(quoted && next == '"')) {
                    return false;
                }
            } else if (c == '"' && quoted) {
                return false;
            }
        }
        return true;
    }

    /**
     * A file with commas is usually CSV, so a path such as C:\new is taken as it stands. With tabs, quotes that CSV has
     * no
     * need for may be part of an exported value.
     */
    private boolean suggestsExport(String cell, boolean quoted) {
        if (separator == ',') {
            return (cell.contains("\\\\") && !WINDOWS_SHARE.matcher(cell).matches())
                    || cell.contains("\\\n")
                    || cell.contains("\\\r");
        }
        return cell.indexOf('\\') >= 0
                || (quoted
                        && separator == '\t'
                        && !headerIsQuoted
                        && !cell.isEmpty()
                        && !NEEDS_QUOTES.matcher(cell).find());
    }
}
