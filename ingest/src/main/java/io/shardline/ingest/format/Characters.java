package io.shardline.ingest.format;

import java.io.IOException;

/** A body's characters one at a time, with the line that each is on. A Reader would take a lock for each. */
final class Characters {
    static final int END = -1;

    private final InputText body;
    private final char[] buffer = new char[1 << 13];
    private int at;
    private int length;
    private long line = 1;

    Characters(InputText body) {
        this.body = body;
    }

    /** The line of the next character. */
    long line() {
        return line;
    }

    int peek() throws IOException {
        if (at == length) {
            length = Math.max(body.read(buffer, 0, buffer.length), 0);
            at = 0;
        }
        return at < length ? buffer[at] : END;
    }

    int next() throws IOException {
        int c = peek();
        at += c == END ? 0 : 1;
        line += c == '\n' ? 1 : 0;
        return c;
    }

    /** Takes the next character if it is this one. */
    boolean take(char c) throws IOException {
        return peek() == c && next() == c;
    }
}
