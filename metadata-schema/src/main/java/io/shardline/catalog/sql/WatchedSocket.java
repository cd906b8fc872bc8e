package io.shardline.catalog.sql;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A socket that shows whether its user is blocked in a read or a write, and that can be cut with a reason. */
final class WatchedSocket extends Socket {
    static final long NOT_WAITING = 0;

    /** A large write goes in pieces, so that a slow network shows progress. */
    private static final int PIECE_BYTES = 64 << 10;

    private final AtomicLong waits = new AtomicLong();
    private volatile long currentWait = NOT_WAITING;
    private volatile @Nullable String whyCut;

    private interface Transfer {
        int run() throws IOException;
    }

    /** Each read and write has a number of its own. */
    long currentWait() {
        return currentWait;
    }

    /** Ends the read or write under way with this message. */
    void cut(String reason) throws IOException {
        whyCut = reason;
        close();
    }

    @Override
    public InputStream getInputStream() throws IOException {
        return new FilterInputStream(super.getInputStream()) {
            @Override
            public int read() throws IOException {
                return waiting(in::read);
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return waiting(() -> in.read(bytes, offset, length));
            }
        };
    }

    @Override
    public OutputStream getOutputStream() throws IOException {
        return new FilterOutputStream(super.getOutputStream()) {
            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                for (int sent = 0; sent < length; ) {
                    int start = offset + sent;
                    int piece = Math.min(PIECE_BYTES, length - sent);
                    sent += waiting(() -> {
                        out.write(bytes, start, piece);
                        return piece;
                    });
                }
            }
        };
    }

    private int waiting(Transfer transfer) throws IOException {
        currentWait = waits.incrementAndGet();
        try {
            return transfer.run();
        } catch (IOException e) {
            throw whyCut == null ? e : new SocketException(whyCut);
        } finally {
            currentWait = NOT_WAITING;
        }
    }
}
