package io.shardline.archiver.store;

import java.util.Arrays;
import java.util.Set;

/** The rule that keeps every key inside its store. */
final class StoreKeys {
    private static final Set<String> FORBIDDEN = Set.of("", ".", "..");

    private StoreKeys() {}

    static String checked(String key) {
        if (Arrays.stream(key.split("/", -1)).anyMatch(FORBIDDEN::contains)) {
            throw new IllegalArgumentException("Not a key of a stored file: " + key);
        }
        return key;
    }
}
