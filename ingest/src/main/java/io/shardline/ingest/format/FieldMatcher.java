package io.shardline.ingest.format;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** Finds the field that a header or a JSON key means: the one with that name, else the only one spelled much like it. */
final class FieldMatcher {
    static final int SKIP = -1;
    private static final int REMEMBERED = 10_000;

    private final List<String> names;
    private final List<String> loose;
    private final boolean skipUnknown;
    private final Map<String, Integer> resolved = new HashMap<>();

    FieldMatcher(List<InputField> fields, boolean skipUnknown) {
        names = fields.stream().map(InputField::name).toList();
        loose = names.stream().map(FieldMatcher::loosely).toList();
        this.skipUnknown = skipUnknown;
    }

    boolean skipsUnknown() {
        return skipUnknown;
    }

    boolean isKnown(String name) {
        return loose.contains(loosely(name));
    }

    int fieldOf(String name, long position) {
        Integer field = resolved.get(name);
        if (field == null) {
            field = resolve(name, position);
            if (resolved.size() < REMEMBERED) {
                resolved.put(name, field);
            }
        }
        return field;
    }

    private int resolve(String name, long position) {
        if (names.contains(name)) {
            return names.indexOf(name);
        }
        String wanted = loosely(name);
        List<String> like = IntStream.range(0, names.size())
                .filter(i -> loose.get(i).equals(wanted))
                .mapToObj(names::get)
                .toList();
        if (like.size() > 1) {
            throw InputRow.error(
                    position,
                    null,
                    InputRow.excerpt(name) + " could mean any of the columns " + like,
                    "Spell it exactly");
        }
        if (like.isEmpty() && !skipUnknown) {
            throw InputRow.error(
                    position,
                    null,
                    "the table has no column " + InputRow.excerpt(name) + " that can be written",
                    "It has " + this + ". Rename it, or leave it out with the option skip-unknown");
        }
        return like.isEmpty() ? SKIP : names.indexOf(like.get(0));
    }

    private static String loosely(String name) {
        return name.replace('\u00a0', ' ')
                .strip()
                .toLowerCase(Locale.ROOT)
                .replace(' ', '_')
                .replace('-', '_');
    }

    @Override
    public String toString() {
        return String.join(", ", names);
    }
}
