package io.shardline.scheduler.config;

import java.util.Collection;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gives each way of writing a table's name one spelling, so that files and requests can be compared without SQL. */
public final class TableName {
    private static final String PART = "(\"(?:[^\"]|\"\")+\"|[\\p{L}_][\\p{L}\\p{N}_$]*)";
    private static final Pattern NAME = Pattern.compile("(?:" + PART + "\\.)?" + PART);
    private static final int LONGEST = 260;

    private TableName() {}

    /** Throws IllegalArgumentException with the remedy. */
    public static String normalize(String text) {
        Matcher name = NAME.matcher(text.strip());
        if (text.length() > LONGEST || !name.matches()) {
            throw new IllegalArgumentException("Write schema.table as in SQL, with double quotes where SQL needs them");
        }
        return (name.group(1) == null ? "" : part(name.group(1)) + ".") + part(name.group(2));
    }

    /** The one of these normalized names that {@code name} means, where {@code public.} may be left out. */
    public static Optional<String> find(String name, Collection<String> among) {
        return among.stream()
                .filter(other -> other.equals(name) || other.equals("public." + name) || name.equals("public." + other))
                .findFirst();
    }

    private static String part(String written) {
        if (written.startsWith("\"")) {
            return written.matches("\"[a-z_][a-z0-9_]*\"") ? written.replace("\"", "") : written;
        }
        // PostgreSQL folds only ASCII letters.
        StringBuilder folded = new StringBuilder("\"");
        written.chars().forEach(c -> folded.append((char) (c < 128 ? Character.toLowerCase(c) : c)));
        return part(folded.append('"').toString());
    }
}
