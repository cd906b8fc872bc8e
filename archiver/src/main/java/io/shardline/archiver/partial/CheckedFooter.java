package io.shardline.archiver.partial;

import io.shardline.archiver.parquet.PartChecksums;
import io.shardline.archiver.parquet.PartChecksums.Part;
import io.shardline.archiver.store.RemoteFile;
import io.shardline.archiver.store.RemoteFile.Extent;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Util;

/**
 * A footer that is proven to be that of the file in the catalog. It can lay out any row group as a Parquet file of its
 * own, so that a reader never meets the others.
 *
 * @param bytes its length in the file
 */
record CheckedFooter(FileMetaData footer, Map<Part, Integer> crcs, int bytes) {
    /** Nothing if the file has no checksums for its parts, or the ending is damaged or another file's. */
    static Optional<CheckedFooter> of(byte[] ending, long wholeCrc) {
        try {
            FileMetaData footer = Util.readFileMetaData(new ByteArrayInputStream(ending), ending.length);
            return PartChecksums.read(footer, ending, wholeCrc)
                    .map(crcs -> new CheckedFooter(footer, crcs, ending.length));
        } catch (IOException | RuntimeException damaged) {
            return Optional.empty();
        }
    }

    int groups() {
        return footer.getRow_groupsSize();
    }

    long rows(int group) {
        return footer.getRow_groups().get(group).getNum_rows();
    }

    SchemaElement leaf(int position) {
        return footer.getSchema().stream()
                .filter(SchemaElement::isSetType)
                .toList()
                .get(position);
    }

    ColumnMetaData chunk(int group, int leaf) {
        return footer.getRow_groups().get(group).getColumns().get(leaf).getMeta_data();
    }

    /** The chunks of these leaves, placed as in the row group's own file. */
    List<Extent> chunks(int group, Set<Integer> leaves) {
        return leaves.stream()
                .sorted()
                .map(leaf -> Part.chunkOf(chunk(group, leaf)))
                .map(part -> extent(part, part.start() - shift(group)))
                .toList();
    }

    /** The chunk's Bloom filter, placed alone in a file. */
    Optional<Extent> bloomFilter(int group, int leaf) {
        return Part.bloomFilterOf(chunk(group, leaf)).map(part -> extent(part, 0));
    }

    /** Writes the row group's own file, with a hole for each chunk. Its footer points at nothing but those. */
    long writeFrame(int group, Path path) throws IOException {
        RowGroup original = footer.getRow_groups().get(group);
        List<ColumnChunk> chunks = original.getColumns().stream()
                .map(chunk -> new ColumnChunk(0).setMeta_data(moved(chunk.getMeta_data(), shift(group))))
                .toList();
        Part last = Part.chunkOf(chunks.get(chunks.size() - 1).getMeta_data());
        RowGroup alone = new RowGroup(chunks, original.getTotal_byte_size(), original.getNum_rows());
        return write(List.of(alone), last.start() + last.length(), path);
    }

    /** Writes a file with the same columns and no rows. */
    long writeEmpty(Path path) throws IOException {
        return write(List.of(), PartChecksums.MAGIC.length, path);
    }

    private long write(List<RowGroup> groups, long footerStart, Path path) throws IOException {
        long rows = groups.stream().mapToLong(RowGroup::getNum_rows).sum();
        byte[] ending = PartChecksums.endingOf(new FileMetaData(footer.getVersion(), footer.getSchema(), rows, groups)
                .setCreated_by(footer.getCreated_by())
                .setColumn_orders(footer.getColumn_orders()));
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.write(PartChecksums.MAGIC);
            file.seek(footerStart);
            file.write(ending);
        }
        // The two ends lie in different blocks, and the footer may straddle one more.
        return ending.length + 2L * RemoteFile.BLOCK_BYTES;
    }

    private long shift(int group) {
        return Part.chunkOf(chunk(group, 0)).start() - PartChecksums.MAGIC.length;
    }

    private static ColumnMetaData moved(ColumnMetaData original, long shift) {
        ColumnMetaData chunk = original.deepCopy().setData_page_offset(original.getData_page_offset() - shift);
        if (chunk.isSetDictionary_page_offset()) {
            chunk.setDictionary_page_offset(chunk.getDictionary_page_offset() - shift);
        }
        chunk.unsetBloom_filter_offset();
        chunk.unsetBloom_filter_length();
        return chunk;
    }

    private Extent extent(Part part, long localStart) {
        return new Extent(part.start(), part.length(), Objects.requireNonNull(crcs.get(part)), localStart);
    }
}
