package io.shardline.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.catalog.sql.Sql;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Tells what the migrations made in the schema shardline from what a user put there. */
public final class CatalogObjects {
    private static final Pattern CREATED = Pattern.compile("\\b(?:CREATE [A-Z ]+ shardline\\.|RENAME TO )(\\w+)");

    private CatalogObjects() {}

    /** The names of our tables, views and functions. */
    public static Set<String> names(Sql sql) {
        Set<String> names = new TreeSet<>(Set.of("schema_history"));
        for (String script : sql.texts("SELECT script FROM shardline.schema_history WHERE type = 'SQL'")) {
            CREATED.matcher(text(script)).results().forEach(created -> names.add(created.group(1)));
        }
        // Ingest makes its foreign tables for receipts when it first needs them.
        names.addAll(sql.texts("""
                SELECT relname FROM pg_class WHERE relnamespace = 'shardline'::regnamespace AND relkind = 'f'
                AND (relname = 'late_receipt' OR starts_with(relname, 'receipt_on_'))
                """));
        return names;
    }

    private static String text(String script) {
        try (InputStream in =
                requireNonNull(CatalogObjects.class.getResourceAsStream("migrations/" + script), script)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
