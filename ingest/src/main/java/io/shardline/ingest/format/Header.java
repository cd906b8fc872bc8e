package io.shardline.ingest.format;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The first row of a delimited file, which says what field each cell of the other rows is for. */
final class Header {
    static final String SEPARATORS = ",;\t|";

    private static final int UNNAMED = -2;
    private static final Pattern ROW_NUMBER = Pattern.compile("\\d+");

    private final int fieldCount;
    private final boolean skipUnknown;

    /** For each column of the file, its field. */
    private final int[] fields;

    /** How many cells each row has. The first row settles whether rows end with a separator. */
    private int width;

    Header(List<@Nullable String> cells, long line, int fieldCount, FieldMatcher names) {
        this.fieldCount = fieldCount;
        skipUnknown = names.skipsUnknown();
        if (cells.stream().noneMatch(cell -> cell != null && names.isKnown(cell))) {
            throw InputRow.error(
                    line,
                    null,
                    "this is no header: it names no column of the table",
                    "The first line must name some of " + names);
        }
        fields = new int[cells.size()];
        boolean[] seen = new boolean[fieldCount];
        for (int i = 0; i < fields.length; i++) {
            String name = cells.get(i);
            if (name == null || name.isBlank()) {
                fields[i] = UNNAMED;
                continue;
            }
            fields[i] = names.fieldOf(name, line);
            if (fields[i] != FieldMatcher.SKIP) {
                if (seen[fields[i]]) {
                    throw InputRow.error(
                            line,
                            null,
                            "the header names the column " + InputRow.excerpt(name) + " twice",
                            "Remove one");
                }
                seen[fields[i]] = true;
            }
        }
    }

    /** The separator under which a header names the most columns. */
    static char separatorOf(String header, FieldMatcher names) {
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

    /** Whether a row could have a cell at this index. A faulty row may have millions, which need not be kept. */
    boolean hasRoomFor(int index) {
        return index <= fields.length;
    }

    /** The field of a cell, or a negative number if it has none. */
    int fieldAt(int index) {
        return index < fields.length ? fields[index] : UNNAMED;
    }

    /** {@code count} includes the cells that were not kept, and {@code remedy} is for a count that is wrong. */
    InputRow row(long line, List<@Nullable String> cells, int count, String remedy) {
        if (width == 0) {
            width = differsByTrailingSeparator(cells, count) ? count : fields.length;
        }
        if (count != width || (count > fields.length && !isBlank(cells.get(fields.length)))) {
            String expected = count == fields.length ? "earlier rows have " + width : "the header has " + fields.length;
            throw InputRow.error(line, null, "it has " + count + " fields, but " + expected, remedy);
        }
        InputRow row = new InputRow(line, fieldCount);
        for (int i = 0; i < count; i++) {
            int field = fieldAt(i);
            if (field >= 0) {
                row.set(field, cells.get(i));
            } else if (field == UNNAMED && !mayBeDropped(i, cells.get(i))) {
                throw InputRow.error(
                        line,
                        null,
                        "field " + (i + 1) + " has a value, but no name in the header",
                        "Name it, or remove it");
            }
        }
        return row;
    }

    private boolean differsByTrailingSeparator(List<@Nullable String> cells, int count) {
        return count == fields.length + 1
                ? isBlank(cells.get(fields.length))
                : count == fields.length - 1 && fields[count] == UNNAMED;
    }

    /** pandas and R number the rows in a first column without a name. Any other index may be data, such as the time. */
    private boolean mayBeDropped(int index, @Nullable String cell) {
        return isBlank(cell)
                || (index == 0 && (skipUnknown || ROW_NUMBER.matcher(cell).matches()));
    }

    private static boolean isBlank(@Nullable String cell) {
        return cell == null || cell.isBlank();
    }
}
