package io.shardline.ingest.format;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;

/**
 * Reads all of a gzip stream or fails. GZIPInputStream alone ends silently after a member if no byte happens to be
 * waiting, or if what follows is no member.
 */
final class WholeGzip extends GZIPInputStream {
    private static final int TRAILER_BYTES = 8;

    /** The stream must support mark. */
    WholeGzip(InputStream bytes) throws IOException {
        super(
                new FilterInputStream(bytes) {
                    @Override
                    public int available() throws IOException {
                        in.mark(1);
                        int next = in.read();
                        in.reset();
                        return next < 0 ? 0 : 1;
                    }
                },
                1 << 13);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        int read = super.read(buffer, offset, length);
        if (read < 0 && (inf.getRemaining() > TRAILER_BYTES || in.available() > 0)) {
            throw new IOException("the gzip data is followed by something else");
        }
        return read;
    }
}
