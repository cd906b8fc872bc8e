import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import io.shardline.integration.readers.RowPrinter;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.unsafe.types.UTF8String;

/** Prints Parquet files as Spark reads them. None of its settings concerns reading. */
public final class SparkReader {
    public static void main(String[] arguments) throws IOException {
        try (RowPrinter out = new RowPrinter(List.of(arguments));
                SparkSession spark = SparkSession.builder()
                        .master("local")
                        .config("spark.driver.host", "127.0.0.1")
                        .config("spark.ui.enabled", false)
                        .getOrCreate()) {
            Dataset<Row> table = spark.read().parquet(out.paths().toArray(String[]::new));
            Dataset<Row> flat = table.select("*", "_shardline.*").drop("_shardline");
            InternalRow[] rows = collect(flat);
            out.printCounts((name, text) -> collect(table.select(name)
                            .where(col(name).equalTo(lit(text).cast(table.schema().apply(name).dataType()))))
                    .length);
            out.print(List.of(flat.columns()));
            StructField[] fields = flat.schema().fields();
            for (InternalRow row : rows) {
                out.print(IntStream.range(0, fields.length)
                        .mapToObj(i -> row.isNullAt(i) ? null : plain(row.get(i, fields[i].dataType()), fields[i].dataType()))
                        .toList());
            }
        }
    }

    /** Spark's public rows would move old dates to the Julian calendar of java.sql. */
    private static InternalRow[] collect(Dataset<Row> rows) {
        return rows.queryExecution().executedPlan().executeCollect();
    }

    private static Object plain(Object value, DataType type) {
        if (value instanceof ArrayData array) {
            DataType element = ((ArrayType) type).elementType();
            return Arrays.stream(array.toObjectArray(element))
                    .map(item -> plain(item, element))
                    .toList();
        }
        if (value instanceof Decimal decimal) {
            return decimal.toJavaBigDecimal();
        }
        return value instanceof UTF8String text ? text.toString() : value;
    }
}
