package io.shardline.archiver.parquet;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;

/** A local file whose checksum is taken as it is written, before the disk can alter it. */
final class ChecksummedFile extends PositionOutputStream implements OutputFile {
    private final CRC32C crc = new CRC32C();
    private final OutputStream out;
    private long position;

    ChecksummedFile(Path path) throws IOException {
        out = new BufferedOutputStream(new CheckedOutputStream(Files.newOutputStream(path), crc), 64 << 10);
    }

    long crc() {
        return crc.getValue();
    }

    @Override
    public long getPos() {
        return position;
    }

    @Override
    public void write(int b) throws IOException {
        out.write(b);
        position++;
    }

    @Override
    public void write(byte[] bytes, int from, int length) throws IOException {
        out.write(bytes, from, length);
        position += length;
    }

    @Override
    public void close() throws IOException {
        out.close();
    }

    @Override
    public PositionOutputStream create(long blockSizeHint) {
        return this;
    }

    @Override
    public PositionOutputStream createOrOverwrite(long blockSizeHint) {
        return this;
    }

    @Override
    public boolean supportsBlockSize() {
        return false;
    }

    @Override
    public long defaultBlockSize() {
        return 0;
    }
}
