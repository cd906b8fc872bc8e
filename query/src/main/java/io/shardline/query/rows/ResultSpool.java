package io.shardline.query.rows;

import io.shardline.archiver.store.Workspace;
import io.shardline.query.sql.QueryException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The gateway's temporary folder, where a result waits for a slow reader so that its source can be let go. */
public final class ResultSpool implements AutoCloseable {
    private static final int IN_MEMORY_BYTES = 1 << 20;
    private static final int BUFFER_BYTES = 1 << 16;

    private final Workspace workspace;
    private final long limit;
    private final AtomicLong used = new AtomicLong();

    public ResultSpool(Path folder, long limit) {
        workspace = new Workspace(folder.toAbsolutePath().normalize());
        this.limit = limit;
    }

    public Path newPath() throws IOException {
        return workspace.fresh();
    }

    /** This process's own folder. If the process dies, the next one to start removes it. */
    public Path ownFolder() throws IOException {
        return Objects.requireNonNull(newPath().getParent());
    }

    public static QueryException exhausted(long limit) {
        return new QueryException(
                        QueryException.LIMIT_EXCEEDED,
                        "the query needs more than the " + limit + " bytes of temporary space that the gateway may use")
                .hint("Narrow the query's time range, or raise shardline.gateway.temporary-size.");
    }

    /** Reads the source to its end, closes it, and returns its rows. */
    public RowStream spool(RowStream source, Cancellation cancellation) throws IOException, SQLException {
        try (source) {
            List<byte[]> head = new ArrayList<>();
            for (long bytes = 0; bytes < IN_MEMORY_BYTES; ) {
                byte[] row = source.next();
                if (row == null) {
                    return RowStream.of(head);
                }
                head.add(row);
                bytes += row.length + 16;
            }
            Spill tail = new Spill();
            try {
                tail.fill(source, cancellation);
            } catch (IOException | SQLException | RuntimeException | Error e) {
                tail.close();
                throw e;
            }
            return RowStream.concat(List.of(() -> RowStream.of(head), () -> tail))
                    .onClose(tail::close);
        }
    }

    @Override
    public void close() {
        workspace.close();
    }

    private final class Spill implements RowStream {
        private final FileChannel file;
        private final DataInputStream in;
        private long bytes;
        private long rows;

        Spill() throws IOException {
            file = FileChannel.open(
                    newPath(),
                    StandardOpenOption.CREATE_NEW,
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
            in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(file), BUFFER_BYTES));
        }

        void fill(RowStream source, Cancellation cancellation) throws IOException, SQLException {
            DataOutputStream out =
                    new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file), BUFFER_BYTES));
            for (byte[] row = source.next(); row != null; row = source.next()) {
                cancellation.check();
                bytes += row.length + 4L;
                if (used.addAndGet(row.length + 4L) > limit) {
                    throw exhausted(limit);
                }
                out.writeInt(row.length);
                out.write(row);
                rows++;
            }
            out.flush();
            file.position(0);
        }

        @Override
        public byte @Nullable [] next() throws IOException {
            if (rows == 0) {
                return null;
            }
            rows--;
            byte[] row = new byte[in.readInt()];
            in.readFully(row);
            return row;
        }

        @Override
        public void close() {
            used.addAndGet(-bytes);
            bytes = 0;
            try {
                file.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
