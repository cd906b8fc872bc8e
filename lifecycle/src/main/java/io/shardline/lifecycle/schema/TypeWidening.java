package io.shardline.lifecycle.schema;

import io.shardline.archiver.type.PgType;
import io.shardline.archiver.type.TypeName;
import java.util.List;

/** The type changes that old files can follow: the old value's text is the same value of the new type. */
public final class TypeWidening {
    private TypeWidening() {}

    /** Both types are named as format_type prints them. */
    public static boolean allows(String from, String to) {
        return inPlace(from, to) || widensInteger(TypeName.parse(from), TypeName.parse(to));
    }

    /** Whether PostgreSQL makes this change without rewriting the table. */
    static boolean inPlace(String from, String to) {
        if (from.equals(to)) {
            return true;
        }
        TypeName before = TypeName.parse(from);
        TypeName after = TypeName.parse(to);
        if (before.is(PgType.VARCHAR) && after.is(PgType.TEXT)) {
            return true;
        }
        return (before.is(PgType.VARCHAR) || before.is(PgType.NUMERIC))
                && after.is(before.base())
                && raisesLimit(before.modifiers(), after.modifiers());
    }

    private static boolean widensInteger(TypeName before, TypeName after) {
        if (before.array() || after.array() || !before.base().isInteger()) {
            return false;
        }
        return after.base().isInteger()
                ? after.base().integerDigits() >= before.base().integerDigits()
                : after.is(PgType.NUMERIC) && after.modifiers().isEmpty();
    }

    /** The length or the precision, which comes first, may grow or be dropped. A scale must stay as it is. */
    private static boolean raisesLimit(List<Integer> before, List<Integer> after) {
        if (before.isEmpty() || after.isEmpty()) {
            return after.isEmpty();
        }
        return before.get(0) <= after.get(0) && before.subList(1, before.size()).equals(after.subList(1, after.size()));
    }
}
