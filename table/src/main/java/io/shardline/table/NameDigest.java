package io.shardline.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

/** An eight-character digest for use in the names of relations. Stored names hold it, so it must never change. */
public final class NameDigest {
    private NameDigest() {}

    public static String of(String content) {
        return UUID.nameUUIDFromBytes(content.getBytes(UTF_8)).toString().substring(0, 8);
    }
}
