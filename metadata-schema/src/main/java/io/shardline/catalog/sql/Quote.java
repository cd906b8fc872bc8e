package io.shardline.catalog.sql;

import org.jspecify.annotations.Nullable;

/** Keeps text as text in SQL. */
public final class Quote {
    private Quote() {}

    public static String ident(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String ident(String schema, String name) {
        return ident(schema) + "." + ident(name);
    }

    /** The literal is correct under either value of standard_conforming_strings. */
    public static String literal(@Nullable String text) {
        if (text == null) {
            return "NULL";
        }
        String quoted = "'" + text.replace("'", "''") + "'";
        return text.contains("\\") ? "E" + quoted.replace("\\", "\\\\") : quoted;
    }
}
