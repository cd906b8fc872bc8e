package io.shardline.archiver.text;

import java.io.IOException;
import java.io.OutputStream;

/** Writes rows in COPY's text format. */
public final class CopyTextWriter {
    private static final int FLUSH_BYTES = 64 << 10;

    private final OutputStream out;
    private final TextBuffer buffer = new TextBuffer();
    private boolean inRow;

    public CopyTextWriter(OutputStream out) {
        this.out = out;
    }

    /** Starts a field whose text the caller writes, and which holds nothing that needs escaping. */
    public TextBuffer plainField() {
        if (inRow) {
            buffer.ascii('\t');
        }
        inRow = true;
        return buffer;
    }

    public void field(byte[] text, int from, int count) throws IOException {
        plainField();
        int done = 0;
        for (; count - done > FLUSH_BYTES; done += FLUSH_BYTES) {
            buffer.copyEscaped(text, from + done, FLUSH_BYTES);
            flush();
        }
        buffer.copyEscaped(text, from + done, count - done);
    }

    public void nullField() {
        plainField().ascii('\\');
        buffer.ascii('N');
    }

    public void endRow() throws IOException {
        buffer.ascii('\n');
        inRow = false;
        if (buffer.length() >= FLUSH_BYTES) {
            flush();
        }
    }

    /** Hands over what is buffered; does not flush the stream. */
    public void flush() throws IOException {
        buffer.drainTo(out);
    }
}
