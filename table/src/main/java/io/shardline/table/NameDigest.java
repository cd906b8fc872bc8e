package io.shardline.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

/** Eight characters that tell a thing by its content, in its name. Stored names hold them, so they must not change. */
public final class NameDigest {
    private NameDigest() {}

    public static String of(String content) {
        return UUID.nameUUIDFromBytes(content.getBytes(UTF_8)).toString().substring(0, 8);
    }
}
