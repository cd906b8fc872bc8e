package io.shardline.query.duckdb;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.shardline.catalog.TimeRange;
import io.shardline.query.rules.Collation;
import io.shardline.query.rules.Decline;
import io.shardline.query.rules.LiteralRules;
import io.shardline.query.rules.SqlType;
import io.shardline.query.rules.TranslatedExpr;
import io.shardline.query.sql.Expr;
import io.shardline.table.Column;
import io.shardline.table.Shape;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Presents files, written under whatever shapes, as one relation that has the table's columns of today. */
final class FileScan {
    private final FileSource source;
    private final Function<Column, Collation> collations;
    private final List<List<ParquetFile>> layouts;
    private final Map<String, Used> used = new LinkedHashMap<>();

    /** A column of the relation, and what it is in each layout. */
    private record Used(TranslatedExpr value, List<TranslatedExpr> stored) {}

    FileScan(FileSource source, Function<Column, Collation> collations) {
        this.source = source;
        this.collations = collations;
        layouts = List.copyOf(source.files().stream()
                .collect(groupingBy(ParquetFile::layout, LinkedHashMap::new, toList()))
                .values());
    }

    TranslatedExpr column(Expr name) {
        if (name.text().equals(FileSource.CTID)) {
            // No archived row can be changed, so none needs an address.
            return LiteralRules.read("(0,1)", SqlType.OPAQUE);
        }
        return used.computeIfAbsent(name.text(), key -> use(source.column(key))).value();
    }

    /** The relation, with the columns asked for so far. */
    String sql(Function<ParquetFile, Path> paths) {
        List<String> parts = new ArrayList<>();
        for (int i = 0; i < layouts.size(); i++) {
            List<ParquetFile> files = layouts.get(i);
            String list = files.stream()
                    .map(file -> DuckDb.literal(DuckDb.pattern(paths.apply(file))))
                    .collect(joining(", "));
            String names = IntStream.range(0, files.get(0).columnIds().size())
                    .mapToObj(position -> "f" + position)
                    .collect(joining(", "));
            parts.add(select(i) + " FROM read_parquet([" + list + "], hive_partitioning = false) AS file(" + names + ")"
                    + files.get(0).window().map(range -> where(range, files)).orElse(""));
        }
        return "(" + (parts.isEmpty() ? select(0) + " WHERE FALSE" : String.join(" UNION ALL ", parts)) + ")";
    }

    private String where(TimeRange range, List<ParquetFile> files) {
        Shape shape = source.table().shape();
        SqlType type = FileSource.typeOf(shape.key());
        return " WHERE %1$s >= %2$s AND %1$s < %3$s"
                .formatted(
                        StoredColumns.read(shape.key(), files).sql(),
                        LiteralRules.read(shape.keyType().text(range.start()), type)
                                .sql(),
                        LiteralRules.read(shape.keyType().text(range.end()), type)
                                .sql());
    }

    private String select(int layout) {
        return used.isEmpty()
                ? "SELECT TRUE"
                : used.values().stream()
                        .map(column ->
                                column.stored().get(layout).as(column.value().duckDbType()) + " AS "
                                        + column.value().sql())
                        .collect(joining(", ", "SELECT ", ""));
    }

    private Used use(Column column) {
        List<TranslatedExpr> stored = layouts.isEmpty()
                ? List.of(TranslatedExpr.nullOf(FileSource.typeOf(column)))
                : layouts.stream()
                        .map(files -> StoredColumns.read(column, files))
                        .toList();
        try {
            return merge(column, stored);
        } catch (Decline differentForms) {
            return merge(column, stored.stream().map(StoredColumns::asText).toList());
        }
    }

    private Used merge(Column column, List<TranslatedExpr> stored) {
        TranslatedExpr merged = stored.stream()
                .filter(value -> !value.isNull())
                .reduce(TranslatedExpr::or)
                .orElse(stored.get(0))
                .withSql("c" + column.id());
        return new Used(
                merged.type() == SqlType.TEXT ? merged.withCollation(collations.apply(column)) : merged, stored);
    }
}
