package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.query.sql.QueryException;
import java.nio.charset.Charset;
import java.util.Locale;

/** PostgreSQL's names for encodings. */
final class Encodings {
    private Encodings() {}

    static Charset charset(String encoding) {
        String name = encoding.toUpperCase(Locale.ROOT);
        try {
            return switch (name) {
                case "SQL_ASCII", "UNICODE" -> UTF_8;
                case "LATIN7" -> Charset.forName("ISO-8859-13");
                case "LATIN10" -> Charset.forName("ISO-8859-16");
                case "WIN866" -> Charset.forName("IBM866");
                case "KOI8R", "KOI8U" -> Charset.forName("KOI8-" + name.charAt(4));
                default -> Charset.forName(name.replace("WIN", "windows-").replace('_', '-'));
            };
        } catch (IllegalArgumentException e) {
            throw new QueryException(
                    QueryException.NOT_SUPPORTED, "the Shardline gateway does not support the encoding " + name, e);
        }
    }
}
