package io.shardline.gateway.fast;

import io.shardline.archiver.FileColumn;
import io.shardline.gateway.rules.Decline;
import io.shardline.gateway.rules.Literals;
import io.shardline.gateway.rules.Range;
import io.shardline.gateway.rules.Type;
import io.shardline.gateway.rules.Value;
import io.shardline.lifecycle.table.Column;
import java.util.List;

/** How DuckDB gets at a column of files that share a layout. The file's columns are called f0, f1 and so on. */
final class StoredColumns {
    private StoredColumns() {}

    static Value read(Column column, List<ParquetFile> files) {
        Type type = Source.typeOf(column);
        int position = files.get(0).columnIds().indexOf(column.id());
        if (position < 0) {
            return missing(column, type);
        }
        FileColumn stored = files.get(0).info().columns().get(position);
        String sql = "f" + position;
        if (stored.form() == FileColumn.Form.TEXT) {
            return Value.of(sql, Type.OPAQUE);
        }
        if (stored.type().endsWith("[]")) {
            return Value.of(arrayText(sql, Type.named(stored.type().replace("[]", ""))), Type.OPAQUE);
        }
        Range range = files.stream()
                .map(file -> file.range(column))
                .reduce(Range::hull)
                .orElseThrow();
        if (type == Type.NUMERIC) {
            // The column may have been an integer when the file was written.
            String[] modifier = stored.type().split("[(,)]", -1);
            return modifier.length == 1
                    ? Value.numeric(sql, 19, 0, range)
                    : Value.numeric(sql, Integer.parseInt(modifier[1]), Integer.parseInt(modifier[2]), range);
        }
        if (files.stream().anyMatch(file -> file.info().columns().get(position).nan())) {
            // Parquet's statistics leave NaN out, so DuckDB must not reason from them.
            sql = "(CASE WHEN isnan(" + sql + ") THEN "
                    + Literals.read("NaN", type).sql() + " ELSE " + sql + " END)";
        }
        return Value.of(sql, type, range);
    }

    /** The value as PostgreSQL's input text. */
    static Value asText(Value value) {
        return Value.of(text(value.sql(), value.type()), Type.OPAQUE);
    }

    private static Value missing(Column column, Type type) {
        try {
            return Literals.read(column.missing(), type);
        } catch (Decline e) {
            return Literals.read(column.missing(), Type.OPAQUE);
        }
    }

    private static String text(String sql, Type type) {
        return switch (type) {
            case BYTEA -> "('\\x' || hex(" + sql + "))";
            case TIMESTAMPTZ -> "(CAST(make_timestamp(epoch_us(" + sql + ")) AS VARCHAR) || '+00')";
            default -> "CAST(" + sql + " AS VARCHAR)";
        };
    }

    private static String arrayText(String list, Type element) {
        String quoted = "coalesce('\"' || replace(replace(" + text("e", element)
                + ", '\\', '\\\\'), '\"', '\\\"') || '\"', 'NULL')";
        return "(CASE WHEN %1$s IS NOT NULL THEN concat('{', array_to_string(list_transform(%1$s, lambda e: %2$s), ','), '}') END)"
                .formatted(list, quoted);
    }
}
