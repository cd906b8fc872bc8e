import io.shardline.integration.readers.RowPrinter;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Files;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.io.LocalInputFile;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;

/** Prints Parquet files as Iceberg reads them, which is by field id. So the table's columns have their ids for names. */
public final class IcebergReader {
    /** Iceberg keeps the ids above this for its own columns. */
    private static final int LAST_ID = Integer.MAX_VALUE - 200;

    public static void main(String[] arguments) throws IOException {
        try (RowPrinter out = new RowPrinter(List.of(arguments))) {
            Schema schema = schemaOf(out.paths().get(0));
            out.print(List.of());
            out.print(schema.columns().stream()
                    .flatMap(field -> field.type().isStructType()
                            ? field.type().asStructType().fields().stream().map(NestedField::name)
                            : Stream.of(Integer.toString(field.fieldId())))
                    .toList());
            for (String path : out.paths()) {
                if (!schemaOf(path).sameSchema(schema)) {
                    throw new IllegalStateException(path + " has another schema: " + schemaOf(path));
                }
                try (CloseableIterable<Record> rows = Parquet.read(Files.localInput(path))
                        .project(schema)
                        .createReaderFunc(file -> GenericParquetReaders.buildReader(schema, file))
                        .build()) {
                    rows.forEach(row -> out.print(flat(row).toList()));
                }
            }
        }
    }

    /** The conversion refuses a type that Iceberg lacks, and an id that occurs twice. */
    private static Schema schemaOf(String path) throws IOException {
        try (ParquetFileReader file = ParquetFileReader.open(new LocalInputFile(java.nio.file.Path.of(path)))) {
            MessageType stored = file.getFileMetaData().getSchema();
            Schema schema = ParquetSchemaUtil.convert(stored);
            if (!ParquetSchemaUtil.convertAndPrune(stored).sameSchema(schema)) {
                throw new IllegalStateException(path + " has a field without an id: " + stored);
            }
            if (TypeUtil.indexById(schema.asStruct()).keySet().stream().anyMatch(id -> id > LAST_ID)) {
                throw new IllegalStateException(path + " has a reserved id: " + stored);
            }
            return schema;
        }
    }

    private static Stream<Object> flat(Record row) {
        return IntStream.range(0, row.size())
                .mapToObj(row::get)
                .flatMap(value -> value instanceof Record group ? flat(group) : Stream.of(value));
    }
}
