package io.shardline.ingest.format;

import static java.nio.charset.StandardCharsets.UTF_16;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;

/** The text of an input. No record can grow past a limit, so memory is bounded. */
final class InputText extends Reader {
    /** Stands for bytes that cannot be decoded. It is no character, so it is refused later, with its line and column. */
    static final char UNDECODABLE = '\uDFFF';

    private static final int BUFFER = 1 << 13;
    private static final int LOOK_AHEAD = 1 << 16;

    private final BufferedReader text;
    private final RowLimit.Allowance allowance;
    private final String start;
    private long position = 1;
    private long readInRecord;

    /** The stream must support mark. */
    InputText(InputStream in, Charset encoding, RowLimit.Allowance allowance) throws IOException {
        this.allowance = allowance;
        int mark = peek(in);
        text = new BufferedReader(
                new InputStreamReader(
                        in,
                        (mark == 0xfeff || mark == 0xfffe ? UTF_16 : encoding)
                                .newDecoder()
                                .onMalformedInput(CodingErrorAction.REPLACE)
                                .onUnmappableCharacter(CodingErrorAction.REPLACE)
                                .replaceWith(String.valueOf(UNDECODABLE))),
                BUFFER);
        text.mark(1);
        if (text.read() != '\ufeff') {
            text.reset();
        }
        start = firstLines();
    }

    private static int peek(InputStream in) throws IOException {
        in.mark(2);
        int two = (in.read() << 8) | in.read();
        in.reset();
        return two;
    }

    private String firstLines() throws IOException {
        text.mark(LOOK_AHEAD + 1);
        StringBuilder seen = new StringBuilder();
        boolean blank = true;
        for (int c = text.read();
                c >= 0 && seen.length() < LOOK_AHEAD && (blank || (c != '\n' && c != '\r'));
                c = text.read()) {
            seen.append((char) c);
            blank &= Character.isWhitespace(c) || Header.SEPARATORS.indexOf(c) >= 0;
        }
        text.reset();
        return seen.toString();
    }

    /** The text up to the end of the first line that holds anything. It is still to be read. */
    String start() {
        return start;
    }

    void beginRecord(long recordPosition) {
        position = recordPosition;
        readInRecord = 0;
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
        if (readInRecord > allowance.characters() && allowance.canGrow()) {
            allowance.grow();
        }
        if (readInRecord > allowance.characters()) {
            throw InputTooLarge.row(
                    position,
                    allowance.characters(),
                    "Look for a quote that is never closed, or for JSON that is all one object. Otherwise raise ingest.max-line");
        }
        int read = text.read(buffer, offset, Math.min(length, BUFFER));
        readInRecord += read;
        return read;
    }

    @Override
    public void close() throws IOException {
        text.close();
    }
}
