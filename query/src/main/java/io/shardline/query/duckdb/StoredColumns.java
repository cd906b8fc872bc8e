package io.shardline.query.duckdb;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.type.TypeName;
import io.shardline.query.rules.Decline;
import io.shardline.query.rules.LiteralRules;
import io.shardline.query.rules.SqlType;
import io.shardline.query.rules.TranslatedExpr;
import io.shardline.query.rules.ValueRange;
import io.shardline.table.Column;
import java.util.List;

/** How DuckDB gets at a column of files that share a layout. The file's columns are called f0, f1 and so on. */
final class StoredColumns {
    private StoredColumns() {}

    static TranslatedExpr read(Column column, List<ParquetFile> files) {
        SqlType type = FileSource.typeOf(column);
        int position = files.get(0).columnIds().indexOf(column.id());
        if (position < 0) {
            return missing(column, type);
        }
        FileColumn stored = files.get(0).info().columns().get(position);
        String sql = "f" + position;
        if (stored.form() == FileColumn.Form.TEXT) {
            return TranslatedExpr.of(sql, SqlType.OPAQUE);
        }
        TypeName storedType = TypeName.parse(stored.type());
        if (storedType.array()) {
            return TranslatedExpr.of(arrayText(sql, SqlType.of(storedType.element())), SqlType.OPAQUE);
        }
        ValueRange range = files.stream()
                .map(file -> file.range(column))
                .reduce(ValueRange::hull)
                .orElseThrow();
        if (type == SqlType.NUMERIC) {
            // The column may have been an integer when the file was written.
            List<Integer> modifiers = storedType.modifiers();
            return modifiers.isEmpty()
                    ? TranslatedExpr.numeric(sql, 19, 0, range)
                    : TranslatedExpr.numeric(sql, modifiers.get(0), modifiers.get(1), range);
        }
        if (files.stream().anyMatch(file -> file.info().columns().get(position).nan())) {
            // Parquet's statistics leave NaN out, so DuckDB must not reason from them.
            sql = "(CASE WHEN isnan(" + sql + ") THEN "
                    + LiteralRules.read("NaN", type).sql() + " ELSE " + sql + " END)";
        }
        return TranslatedExpr.of(sql, type, range);
    }

    /** The value as PostgreSQL's input text. */
    static TranslatedExpr asText(TranslatedExpr value) {
        return TranslatedExpr.of(text(value.sql(), value.type()), SqlType.OPAQUE);
    }

    private static TranslatedExpr missing(Column column, SqlType type) {
        try {
            return LiteralRules.read(column.missing(), type);
        } catch (Decline e) {
            return LiteralRules.read(column.missing(), SqlType.OPAQUE);
        }
    }

    private static String text(String sql, SqlType type) {
        return switch (type) {
            case BYTEA -> "('\\x' || hex(" + sql + "))";
            case TIMESTAMPTZ -> "(CAST(make_timestamp(epoch_us(" + sql + ")) AS VARCHAR) || '+00')";
            default -> "CAST(" + sql + " AS VARCHAR)";
        };
    }

    private static String arrayText(String list, SqlType element) {
        String quoted = "coalesce('\"' || replace(replace(" + text("e", element)
                + ", '\\', '\\\\'), '\"', '\\\"') || '\"', 'NULL')";
        return "(CASE WHEN %1$s IS NOT NULL THEN concat('{', array_to_string(list_transform(%1$s, lambda e: %2$s), ','), '}') END)"
                .formatted(list, quoted);
    }
}
