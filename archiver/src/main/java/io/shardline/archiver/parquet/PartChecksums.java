package io.shardline.archiver.parquet;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;

/**
 * The checksums that let a part of a file be checked without the rest. The footer holds the CRC32C of all that comes
 * before it, and then one for each column chunk and Bloom filter. The first, carried on through the footer, gives the
 * whole file's CRC32C. So the catalog vouches for the footer, and the footer for each part.
 */
public final class PartChecksums {
    public static final byte[] MAGIC = "PAR1".getBytes(US_ASCII);

    /** A footer is followed by its length and the magic bytes. */
    public static final int TRAILER_BYTES = 8;

    private static final String KEY = "shardline.checksums";

    /** Where a column chunk or a Bloom filter lies. */
    public record Part(long start, long length) {
        public static Part chunkOf(ColumnMetaData chunk) {
            return new Part(
                    chunk.isSetDictionary_page_offset()
                            ? chunk.getDictionary_page_offset()
                            : chunk.getData_page_offset(),
                    chunk.getTotal_compressed_size());
        }

        public static Optional<Part> bloomFilterOf(ColumnMetaData chunk) {
            return chunk.isSetBloom_filter_length()
                    ? Optional.of(new Part(chunk.getBloom_filter_offset(), chunk.getBloom_filter_length()))
                    : Optional.empty();
        }
    }

    /** The size and the CRC32C of a whole file. */
    public record Whole(long bytes, long crc) {}

    private PartChecksums() {}

    /** Adds the checksums to the footer of a file that had this CRC32C as it was written. */
    public static Whole addTo(Path path, long writtenCrc) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            FileMetaData footer = ChunkReader.footerOf(file.getChannel(), Integer.MAX_VALUE);
            byte[] trailer = read(file, file.length() - TRAILER_BYTES, TRAILER_BYTES);
            long footerStart = file.length() - endingLength(trailer);
            List<Part> parts = partsOf(footer);
            ByteBuffer sums = ByteBuffer.allocate(Integer.BYTES * (1 + parts.size()));
            CRC32C all = new CRC32C();
            byte[] buffer = new byte[64 << 10];
            file.seek(0);
            sums.putInt(0);
            for (Part part : parts) {
                sumUpTo(part.start(), file, buffer, all);
                sums.putInt(sumUpTo(part.start() + part.length(), file, buffer, all));
            }
            sumUpTo(footerStart, file, buffer, all);
            int before = (int) all.getValue();
            sumUpTo(file.length(), file, buffer, all);
            if (all.getValue() != writtenCrc) {
                throw new IOException(path + " does not read back as it was written; check the disk");
            }

            String text =
                    Base64.getEncoder().encodeToString(sums.putInt(0, before).array());
            footer.addToKey_value_metadata(new KeyValue(KEY).setValue(text));
            byte[] ending = endingOf(footer);
            file.setLength(footerStart);
            file.seek(footerStart);
            file.write(ending);
            return new Whole(file.length(), carryOn(before, ending));
        }
    }

    /**
     * Each part's CRC32C. Nothing if the file has none, or if this is not the ending of a file with that CRC32C.
     *
     * @param footer as it was read from the ending
     */
    public static Optional<Map<Part, Integer>> read(FileMetaData footer, byte[] ending, long wholeCrc) {
        List<KeyValue> pairs = footer.isSetKey_value_metadata() ? footer.getKey_value_metadata() : List.of();
        return pairs.stream()
                .filter(pair -> pair.getKey().equals(KEY))
                .findFirst()
                .map(pair -> ByteBuffer.wrap(Base64.getDecoder().decode(pair.getValue()))
                        .asIntBuffer())
                .filter(sums -> carryOn(sums.get(0), ending) == wholeCrc)
                .map(sums -> byPart(partsOf(footer), sums));
    }

    /** The footer and its trailer, as a file ends with them. */
    public static byte[] endingOf(FileMetaData footer) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Util.writeFileMetaData(footer, out);
        out.write(littleEndian(new byte[Integer.BYTES]).putInt(out.size()).array());
        out.write(MAGIC);
        return out.toByteArray();
    }

    /** The length of the footer and its trailer, by the last bytes of a file. */
    public static long endingLength(byte[] last) {
        return Integer.toUnsignedLong(littleEndian(last).getInt(last.length - TRAILER_BYTES)) + TRAILER_BYTES;
    }

    /** A CRC cannot be given a start value, but it comes to the same to mix that into the first four bytes. */
    private static long carryOn(int crcSoFar, byte[] more) {
        CRC32C crc = new CRC32C();
        crc.update(littleEndian(new byte[Integer.BYTES])
                .putInt(littleEndian(more).getInt() ^ crcSoFar)
                .array());
        crc.update(more, Integer.BYTES, more.length - Integer.BYTES);
        return crc.getValue();
    }

    private static List<Part> partsOf(FileMetaData footer) {
        List<Part> parts = new ArrayList<>();
        for (RowGroup group : footer.getRow_groups()) {
            for (ColumnChunk chunk : group.getColumns()) {
                parts.add(Part.chunkOf(chunk.getMeta_data()));
                Part.bloomFilterOf(chunk.getMeta_data()).ifPresent(parts::add);
            }
        }
        parts.sort(Comparator.comparingLong(Part::start));
        return parts;
    }

    private static Map<Part, Integer> byPart(List<Part> parts, IntBuffer sums) {
        Map<Part, Integer> crcs = new HashMap<>();
        for (int i = 0; i < parts.size(); i++) {
            crcs.put(parts.get(i), sums.get(i + 1));
        }
        return crcs;
    }

    /** Reads on up to a position. Returns the CRC32C of those bytes, and adds them to {@code all}. */
    private static int sumUpTo(long end, RandomAccessFile file, byte[] buffer, Checksum all) throws IOException {
        CRC32C own = new CRC32C();
        for (long left = end - file.getFilePointer(); left > 0; left -= buffer.length) {
            int count = (int) Math.min(buffer.length, left);
            file.readFully(buffer, 0, count);
            own.update(buffer, 0, count);
            all.update(buffer, 0, count);
        }
        return (int) own.getValue();
    }

    private static byte[] read(RandomAccessFile file, long start, int length) throws IOException {
        byte[] bytes = new byte[length];
        file.seek(start);
        file.readFully(bytes);
        return bytes;
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
