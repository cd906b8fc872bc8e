package io.shardline.archiver.type;

import java.util.ArrayList;
import java.util.List;

/**
 * The parts of a type's name, such as {@code timestamp(3) with time zone[]}.
 *
 * @param base the type without its modifiers; for an array, the type of its elements
 * @param modifiers the numbers in parentheses: a length, a precision, or a precision and a scale
 */
public record TypeName(PgType base, List<Integer> modifiers, boolean array) {
    private static final String ARRAY = "[]";

    /**
     * Reads a name as {@code format_type} prints it, or one of its synonyms in SQL, in lower case. Every text is
     * accepted: a quoted, qualified or unknown name has the base {@link PgType#OTHER} and no modifiers.
     */
    public static TypeName parse(String name) {
        String element = name;
        while (element.endsWith(ARRAY)) {
            element = element.substring(0, element.length() - ARRAY.length());
        }
        boolean array = element.length() < name.length();
        int open = element.indexOf('(');
        int close = element.lastIndexOf(')');
        if (open < 0 || close < open) {
            return new TypeName(PgType.named(element), List.of(), array);
        }
        PgType base = PgType.named(element.substring(0, open) + element.substring(close + 1));
        List<Integer> modifiers = base == PgType.OTHER ? List.of() : integers(element.substring(open + 1, close));
        return new TypeName(modifiers.isEmpty() ? PgType.OTHER : base, modifiers, array);
    }

    /** Whether this is the given type, with any modifiers, and not an array of it. */
    public boolean is(PgType type) {
        return base == type && !array;
    }

    /** The type of this array's elements. */
    public TypeName element() {
        return new TypeName(base, modifiers, false);
    }

    /** Returns an empty list unless every item is an integer. */
    private static List<Integer> integers(String commaSeparated) {
        List<Integer> numbers = new ArrayList<>();
        try {
            for (String item : commaSeparated.split(",", -1)) {
                numbers.add(Integer.parseInt(item));
            }
        } catch (NumberFormatException e) {
            return List.of();
        }
        return List.copyOf(numbers);
    }
}
