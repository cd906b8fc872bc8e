package io.shardline.ingest.format;

import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * How an input writes its values. What is null here is taken from the input, which is refused if it leaves a doubt.
 *
 * @param nullText the unquoted text that stands for NULL
 * @param emptyIsNull an empty field is NULL, quoted or not
 */
public record Notation(
        @Nullable Format format,
        @Nullable String nullText,
        @Nullable Decimal decimal,
        @Nullable Epoch epoch,
        boolean emptyIsNull,
        ZoneId zone) {
    /** In text, a backslash starts an escape. In CSV, it is a character like any other. */
    public enum Format {
        CSV,
        TEXT
    }

    /** The mark before a number's fraction. The other of the two may separate thousands. */
    public enum Decimal {
        POINT,
        COMMA
    }

    /** The unit of a time that is written as a count since 1970. */
    public enum Epoch {
        SECONDS,
        MILLISECONDS
    }
}
