package io.shardline.lifecycle.schema;

import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The type changes that old files can follow: the old value's text is the same value of the new type. */
public final class TypeWidening {
    private static final Map<String, Integer> INTEGER_DIGITS = Map.of("smallint", 5, "integer", 10, "bigint", 19);
    private static final Pattern LIMITED = Pattern.compile("(character varying|numeric)\\((\\d+)(,-?\\d+)?\\)");

    private TypeWidening() {}

    public static boolean allows(String from, String to) {
        Integer digits = INTEGER_DIGITS.get(from);
        if (digits != null) {
            return to.equals("numeric") || INTEGER_DIGITS.getOrDefault(to, 0) >= digits;
        }
        return inPlace(from, to);
    }

    /** Whether PostgreSQL makes this change without rewriting the table. */
    static boolean inPlace(String from, String to) {
        if (from.equals(to) || (from.startsWith("character varying") && !from.endsWith("[]") && to.equals("text"))) {
            return true;
        }
        Matcher before = LIMITED.matcher(from);
        Matcher after = LIMITED.matcher(to);
        if (!before.matches() || !after.matches()) {
            return before.matches() && to.equals(before.group(1));
        }
        return before.group(1).equals(after.group(1))
                && Objects.equals(before.group(3), after.group(3))
                && Integer.parseInt(before.group(2)) <= Integer.parseInt(after.group(2));
    }
}
