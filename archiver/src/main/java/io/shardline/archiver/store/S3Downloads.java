package io.shardline.archiver.store;

import io.shardline.archiver.store.RemoteFile.Extent;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Reads objects by range, in parallel. A body is consumed inside its request, so the SDK repeats one that is cut. */
final class S3Downloads {
    private static final int PART_BYTES = 8 << 20;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int RANGE_NOT_SATISFIABLE = 416;
    private static final Pattern CONTENT_RANGE = Pattern.compile("bytes (\\d+)-\\d+/(\\d+)");

    private final S3Client s3;
    private final String bucket;

    private interface Body<T> {
        T read(GetObjectResponse head, long objectSize, DataInputStream in) throws IOException;
    }

    private record Version(long size, @Nullable String tag) {}

    S3Downloads(S3Client s3, String bucket) {
        this.s3 = s3;
        this.bucket = bucket;
    }

    /** Returns the object's size, which the first part tells. The other parts must be of the same version. */
    long whole(String key, Path target) throws IOException {
        Files.createFile(target);
        Version version = get(key, 0, PART_BYTES, null, (head, size, in) -> {
                    copy(in, Math.min(PART_BYTES, size), target, 0);
                    return new Version(size, head.eTag());
                })
                .orElse(new Version(0, null));
        List<Long> rest = LongStream.iterate(PART_BYTES, start -> start < version.size(), start -> start + PART_BYTES)
                .boxed()
                .toList();
        Parallel.map(rest, start -> {
            long length = Math.min(PART_BYTES, version.size() - start);
            return get(key, start, length, version.tag(), (head, size, in) -> copy(in, length, target, start))
                    .orElseThrow(() -> new IOException(key + " was replaced while it was read"));
        });
        return version.size();
    }

    byte[] read(String key, long size, long start, int length) throws IOException {
        byte[] bytes = new byte[length];
        getSound(key, size, start, length, (head, same, in) -> {
            in.readFully(bytes);
            return true;
        });
        return bytes;
    }

    /** Writes the extents into a local file. Neighbours share a request. Returns the requests' extents. */
    List<List<Extent>> extents(String key, long size, List<Extent> extents, Path target) throws IOException {
        return Parallel.map(runs(extents), run -> {
            long start = run.get(0).start();
            getSound(key, size, start, end(run) - start, (head, same, in) -> {
                for (Extent extent : run) {
                    if (!copyIfSound(in, extent, target)) {
                        return false;
                    }
                }
                return true;
            });
            return run;
        });
    }

    private static List<List<Extent>> runs(List<Extent> extents) {
        List<List<Extent>> runs = new ArrayList<>();
        List<Extent> run = new ArrayList<>();
        for (Extent extent : extents) {
            if (run.isEmpty()
                    || extent.start() != end(run)
                    || extent.start() + extent.length() - run.get(0).start() > PART_BYTES) {
                run = new ArrayList<>();
                runs.add(run);
            }
            run.add(extent);
        }
        return runs;
    }

    private static long end(List<Extent> run) {
        Extent last = run.get(run.size() - 1);
        return last.start() + last.length();
    }

    /** The first byte is written last, and only if the checksum matches. */
    private static boolean copyIfSound(DataInputStream in, Extent extent, Path target) throws IOException {
        CRC32C crc = new CRC32C();
        byte first = in.readByte();
        crc.update(first);
        copy(new CheckedInputStream(in, crc), extent.length() - 1, target, extent.localStart() + 1);
        if ((int) crc.getValue() != extent.crc()) {
            return false;
        }
        try (RandomAccessFile file = existing(target)) {
            file.seek(extent.localStart());
            file.write(first);
        }
        return true;
    }

    private static long copy(InputStream in, long length, Path target, long position) throws IOException {
        byte[] buffer = new byte[(int) Math.min(BUFFER_BYTES, length)];
        try (RandomAccessFile file = existing(target)) {
            file.seek(position);
            for (long left = length; left > 0; left -= buffer.length) {
                int count = (int) Math.min(buffer.length, left);
                if (in.readNBytes(buffer, 0, count) < count) {
                    throw new IOException("the answer was cut short");
                }
                file.write(buffer, 0, count);
            }
        }
        return length;
    }

    /** A file that a cleaner of temporary folders took must not come back without its earlier bytes. */
    private static RandomAccessFile existing(Path path) throws IOException {
        if (!Files.exists(path)) {
            throw new IOException("something removed " + path + " from the cache");
        }
        return new RandomAccessFile(path.toFile(), "rw");
    }

    /** The body says whether the bytes were the right ones. */
    private void getSound(String key, long size, long start, long length, Body<Boolean> body) throws IOException {
        if (!get(key, start, length, null, (head, actual, in) -> actual == size && body.read(head, size, in))
                .orElse(false)) {
            throw new DamagedFileException(
                    key + " is not as it was written in its " + length + " bytes from " + start + ", or in its size");
        }
    }

    /** Gives nothing if the object ends before the start. */
    private <T> Optional<T> get(String key, long start, long length, @Nullable String tag, Body<T> body) {
        try {
            return Optional.of(s3.getObject(
                    get -> get.bucket(bucket)
                            .key(key)
                            .ifMatch(tag)
                            .range("bytes=" + start + "-" + (start + length - 1)),
                    (head, in) -> body.read(head, objectSize(head, start), new DataInputStream(in))));
        } catch (S3Exception e) {
            if (e.statusCode() == RANGE_NOT_SATISFIABLE) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** A server may answer with the whole object, as some do for an empty one. */
    private static long objectSize(GetObjectResponse head, long start) throws IOException {
        Matcher range = CONTENT_RANGE.matcher(String.valueOf(head.contentRange()));
        if (range.matches() && Long.parseLong(range.group(1)) == start) {
            return Long.parseLong(range.group(2));
        }
        if (start == 0 && head.sdkHttpResponse().statusCode() == 200 && head.contentLength() != null) {
            return head.contentLength();
        }
        throw new IOException("the answer was cut short, or is not the range that was asked for");
    }
}
