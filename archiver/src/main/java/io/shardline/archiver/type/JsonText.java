package io.shardline.archiver.type;

import static java.nio.charset.StandardCharsets.US_ASCII;

/**
 * Finds the one thing that PostgreSQL's {@code json} type accepts and other readers of JSON do not. They would refuse
 * the whole file for it.
 */
final class JsonText {
    private JsonText() {}

    /** Whether valid JSON text escapes half of a surrogate pair without the other. */
    static boolean hasLoneSurrogate(byte[] json, int from, int end) {
        int lowDueAt = -1;
        for (int i = from; i < end; i += json[i] == '\\' ? 2 : 1) {
            if (json[i] != '\\') {
                continue;
            }
            char escaped = json[i + 1] == 'u' ? (char) Integer.parseInt(new String(json, i + 2, 4, US_ASCII), 16) : 0;
            if (Character.isLowSurrogate(escaped) ? lowDueAt != i : lowDueAt >= 0) {
                return true;
            }
            lowDueAt = Character.isHighSurrogate(escaped) ? i + 6 : -1;
        }
        return lowDueAt >= 0;
    }
}
