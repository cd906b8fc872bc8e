package io.shardline.archiver.input;

import io.shardline.archiver.parquet.ChunkReader;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Reads the records of a Parquet file that any program wrote. parquet-java decodes and assembles them, but its file
 * reader needs Hadoop and holds whole row groups, so {@link RowGroupPages} hands it one page of each column at a time.
 */
public final class ParquetRecords implements Closeable {
    /** The memory for the pages of one file that are held at once. A node may read several files at a time. */
    private static final long MEMORY = Runtime.getRuntime().maxMemory() / 8;

    /** A footer takes many times its size once it is parsed. */
    private static final long MAX_FOOTER_BYTES = MEMORY / 8;

    private static final Pattern PANDAS_INDEX = Pattern.compile("__index_level_\\d+__");
    private static final Pattern PANDAS_DURATION = Pattern.compile("timedelta64\\[(s|ms|us|ns)]");

    private final FileChannel file;
    private final int maxRecordSize;
    private final ParquetMetadata footer;
    private final MessageType schema;
    private final Iterator<BlockMetaData> groups;
    private final Map<String, String> durationUnits;
    private final ArchivedValues archived;
    private List<Type> fields;
    private @Nullable RecordReader<List<@Nullable Object>> reader;
    private long leftInGroup;

    private ParquetRecords(FileChannel file, int maxRecordSize) throws IOException {
        this.file = file;
        this.maxRecordSize = maxRecordSize;
        footer = new ParquetMetadataConverter().fromParquetMetadata(ChunkReader.footerOf(file, MAX_FOOTER_BYTES));
        schema = footer.getFileMetaData().getSchema();
        archived = new ArchivedValues(schema, footer.getFileMetaData().getKeyValueMetaData());
        fields = schema.getFields().stream()
                .filter(field -> !archived.isSideGroup(field))
                .toList();
        groups = footer.getBlocks().iterator();
        durationUnits =
                durationUnits(footer.getFileMetaData().getKeyValueMetaData().get("pandas"));
    }

    /** A record's size is the bytes of its strings plus the number of its values. */
    public static ParquetRecords open(Path path, int maxRecordSize) throws IOException {
        FileChannel file = FileChannel.open(path);
        try {
            return new ParquetRecords(file, maxRecordSize);
        } catch (IOException | RuntimeException e) {
            file.close();
            throw UnreadableParquet.damaged(String.valueOf(e.getMessage()), e);
        }
    }

    /** Parquet has no type for a duration, so pandas stores an integer and notes its unit in the footer. */
    private static Map<String, String> durationUnits(@Nullable String pandas) {
        Map<String, String> units = new HashMap<>();
        for (JsonNode column :
                JsonMapper.shared().readTree(pandas == null ? "{}" : pandas).path("columns")) {
            Matcher type = PANDAS_DURATION.matcher(column.path("numpy_type").asString(""));
            if (type.matches()) {
                units.put(column.path("field_name").asString(""), type.group(1));
            }
        }
        return units;
    }

    public List<String> columns() {
        return schema.getFields().stream()
                .filter(field -> !archived.isSideGroup(field))
                .map(Type::getName)
                .toList();
    }

    /** Whether a column is the index of a pandas frame, without a name and of plain integers. */
    public boolean isRowNumber(String column) {
        Type type = schema.getType(column);
        return PANDAS_INDEX.matcher(column).matches()
                && type.isPrimitive()
                && type.asPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.INT64
                && !durationUnits.containsKey(column)
                && (type.getLogicalTypeAnnotation() == null
                        || type.getLogicalTypeAnnotation() instanceof IntLogicalTypeAnnotation);
    }

    /** Reads only these columns, which must be in the file's order. Call it before {@link #next}. */
    public void select(List<String> columns) {
        fields = columns.stream().<Type>map(schema::getType).toList();
    }

    /** The next record's values, or null at the end. {@link RecordAssembler} says what they can be. */
    public @Nullable List<@Nullable Object> next() {
        try {
            while (reader == null || leftInGroup == 0) {
                if (!groups.hasNext()) {
                    return null;
                }
                begin(groups.next());
            }
            leftInGroup--;
            return archived.restore(fields, reader.read());
        } catch (UnreadableParquet | RecordTooLarge e) {
            throw e;
        } catch (RuntimeException e) {
            throw UnreadableParquet.damaged(String.valueOf(e.getMessage()), e);
        }
    }

    private void begin(BlockMetaData group) {
        leftInGroup = group.getRowCount();
        MessageType selected = new MessageType(schema.getName(), archived.withSides(fields));
        reader = leftInGroup <= 0
                ? null
                : new ColumnIOFactory(footer.getFileMetaData().getCreatedBy())
                        .getColumnIO(selected, schema)
                        .getRecordReader(
                                new RowGroupPages(file, group, MEMORY),
                                new RecordAssembler(selected, durationUnits, maxRecordSize));
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
