package io.shardline.ingest.format;

import io.shardline.ingest.format.Notation.Decimal;
import io.shardline.support.ShardlineException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites the numbers of a delimited file with a decimal point, a plain minus and no thousands separators.
 * A file has one decimal mark.
 * Unless an option names it, the first number that fits only one mark shows it. Until then a point is assumed.
 */
final class DecimalMarks {
    private static final String REMEDY = "Set the option decimal to point or comma";

    /** Thousands may also be set off by a space or an apostrophe, and the Indian way, as in 1,23,456. */
    private static final String NUMBER =
            "[+\u2212-]?(?:\\d*|[1-9]\\d{0,2}(?:%1$s\\d{3}){1,40}|[1-9]\\d?(?:%1$s\\d\\d){1,40}%1$s\\d{3})(?:%2$s\\d*)?(?:[eE][+-]?\\d+)?";

    private static final String SPACES = " \u00a0\u202f'\u2019";
    private static final Pattern WITH_POINT = Pattern.compile(NUMBER.formatted("[," + SPACES + "]", "\\."));
    private static final Pattern WITH_COMMA = Pattern.compile(NUMBER.formatted("[." + SPACES + "]", ","));

    private final List<InputField> fields;
    private final int[] numbers;
    private final boolean pointNeedsProof;
    private @Nullable Decimal mark;

    /** What showed the mark, for the error about a number that has the other one. */
    private String evidence = "the option decimal says";

    /** The error for the first number that was read on the assumption of a point. */
    private @Nullable ShardlineException assumed;

    /** The error for the first such number that must not be stored without proof. */
    private @Nullable ShardlineException doubt;

    /** @param pointNeedsProof whether even 1.234, which PostgreSQL would take, is in doubt. */
    DecimalMarks(List<InputField> fields, @Nullable Decimal mark, boolean pointNeedsProof) {
        this.fields = fields;
        this.mark = mark;
        this.pointNeedsProof = pointNeedsProof;
        numbers = IntStream.range(0, fields.size())
                .filter(field -> fields.get(field).isNumber())
                .toArray();
    }

    Optional<ShardlineException> doubt() {
        return mark == null ? Optional.ofNullable(doubt) : Optional.empty();
    }

    void settle(List<InputRow> rows) {
        for (int i = 0; i < rows.size() && mark == null; i++) {
            learnFrom(rows.get(i));
        }
        if (mark == Decimal.COMMA && assumed != null) {
            throw assumed;
        }
        for (InputRow row : rows) {
            for (int field : numbers) {
                String value = row.value(field);
                if (value != null && !isPlain(value, mark == Decimal.POINT)) {
                    row.set(field, rewritten(value, row, field));
                }
            }
        }
    }

    private void learnFrom(InputRow row) {
        for (int field : numbers) {
            String value = row.value(field);
            if (value == null || isPlain(value, false) || isAmbiguous(value)) {
                continue;
            }
            boolean point = fits(value, Decimal.POINT);
            if (point != fits(value, Decimal.COMMA)) {
                mark = point ? Decimal.POINT : Decimal.COMMA;
                evidence = InputRow.excerpt(value) + " on line " + row.position() + " shows";
                return;
            }
        }
    }

    private String rewritten(String value, InputRow row, int field) {
        if (mark == null && isAmbiguous(value)) {
            assumePoint(value, row, fields.get(field));
            return withPoint(value.strip(), '.');
        }
        boolean comma = mark == Decimal.COMMA;
        if (fits(value, comma ? Decimal.COMMA : Decimal.POINT)) {
            return withPoint(value.strip(), comma ? ',' : '.');
        }
        if (fits(value, comma ? Decimal.POINT : Decimal.COMMA)) {
            throw InputRow.error(
                    row.position(),
                    fields.get(field).name(),
                    "%s is no number with a decimal %s, which %s this file to have"
                            .formatted(InputRow.excerpt(value), comma ? "comma" : "point", evidence),
                    "Write all numbers one way, and name it with the option decimal");
        }
        // PostgreSQL takes NaN and the like, and refuses the rest.
        return value;
    }

    private void assumePoint(String value, InputRow row, InputField field) {
        boolean needsProof = pointNeedsProof || field.type() == InputField.Type.INTEGER || value.indexOf(',') >= 0;
        if (assumed != null && (doubt != null || !needsProof)) {
            return;
        }
        ShardlineException error = InputRow.error(
                row.position(),
                field.name(),
                InputRow.excerpt(value) + " could have a decimal mark or a thousands separator",
                REMEDY);
        assumed = assumed == null ? error : assumed;
        doubt = needsProof ? error : null;
    }

    /**
     * Whether the number is like 1.234 or 12,500: one to three digits with no zero in front, a point or a comma, and
     * three digits.
     */
    private static boolean isAmbiguous(String value) {
        String number = value.strip();
        int first = !number.isEmpty() && "+-\u2212".indexOf(number.charAt(0)) >= 0 ? 1 : 0;
        int at = number.length() - 4;
        if (at <= first || at > first + 3 || number.charAt(first) == '0' || ".,".indexOf(number.charAt(at)) < 0) {
            return false;
        }
        for (int i = first; i < number.length(); i++) {
            if (i != at && !isDigit(number.charAt(i))) {
                return false;
            }
        }
        return true;
    }

    private static boolean fits(String value, Decimal mark) {
        return (mark == Decimal.POINT ? WITH_POINT : WITH_COMMA)
                        .matcher(value.strip())
                        .matches()
                && hasDigit(value);
    }

    private static boolean hasDigit(String value) {
        for (int i = 0; i < value.length(); i++) {
            if (isDigit(value.charAt(i))) {
                return true;
            }
        }
        return false;
    }

    /** Most numbers need no rewriting, and are spared the patterns. */
    private static boolean isPlain(String value, boolean pointAllowed) {
        boolean allowed = pointAllowed;
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c == '.' && allowed) {
                allowed = false;
            } else if (!isDigit(c) && c != '-') {
                return false;
            }
        }
        return true;
    }

    private static String withPoint(String number, char mark) {
        StringBuilder plain = new StringBuilder(number.length());
        for (int i = 0; i < number.length(); i++) {
            char c = number.charAt(i);
            if (c == mark) {
                plain.append('.');
            } else if (c != '.' && c != ',' && SPACES.indexOf(c) < 0) {
                plain.append(c == '\u2212' ? '-' : c);
            }
        }
        return plain.toString();
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }
}
