package io.shardline.ingest.format;

import io.shardline.archiver.store.Workspace;
import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A temporary file for an input that cannot be read in one pass. It is removed on close, or after a crash. */
public final class InputSpool implements AutoCloseable {
    private final Workspace workspace = new Workspace(
            Path.of(System.getProperty("java.io.tmpdir"), "shardline-load-" + System.getProperty("user.name")));

    /** Copies the input, and stops with {@code tooLarge} past the limit. */
    Path copy(InputStream input, long limit, InputTooLarge tooLarge) throws IOException {
        Path file = fresh();
        byte[] buffer = new byte[1 << 16];
        long size = 0;
        try (OutputStream out = Files.newOutputStream(file)) {
            for (int read = input.read(buffer); read >= 0; read = input.read(buffer)) {
                size += read;
                if (size > limit) {
                    throw tooLarge;
                }
                write(out, buffer, read);
            }
        }
        return file;
    }

    /** An empty file that only our user can read. */
    public Path fresh() {
        try {
            return Files.createTempFile(workspace.fresh().getParent(), null, null);
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    private static void write(OutputStream out, byte[] buffer, int length) {
        try {
            out.write(buffer, 0, length);
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    /** A full disk is no fault of the input, so the sender should try again. */
    private static ShardlineException unwritable(IOException cause) {
        return new ShardlineException(
                ShardlineException.Kind.UNAVAILABLE,
                "The input cannot be copied to a temporary file: " + cause,
                "Make room, or name another folder with -Djava.io.tmpdir",
                cause);
    }

    @Override
    public void close() {
        workspace.close();
    }
}
