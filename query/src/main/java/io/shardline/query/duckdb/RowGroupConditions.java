package io.shardline.query.duckdb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.partial.LeafCondition;
import io.shardline.query.rules.ColumnBounds;
import io.shardline.query.rules.ColumnValues;
import io.shardline.query.rules.SqlType;
import io.shardline.query.rules.TranslatedExpr;
import io.shardline.query.rules.ValueRange;
import io.shardline.query.sql.Expr;
import io.shardline.table.Column;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.IntFunction;

/** What a fast query's condition says of single columns, in the terms in which row groups can be ruled out. */
final class RowGroupConditions {
    private final List<OnColumn> conditions = new ArrayList<>();

    private record OnColumn(Column column, IntFunction<LeafCondition> onLeaf) {}

    RowGroupConditions(Expr where, FileSource source) {
        for (Column column : source.columnsIn(where)) {
            SqlType type = FileSource.typeOf(column);
            ColumnValues.of(where, column.remoteName(), type)
                    .flatMap(values -> among(values, type))
                    .or(() -> between(ColumnBounds.of(where, column.remoteName(), type)))
                    .ifPresent(onLeaf -> conditions.add(new OnColumn(column, onLeaf)));
        }
    }

    /** The conditions on the columns whose leaf in this file holds all their values, as they are. */
    List<LeafCondition> in(ParquetFile file) {
        List<LeafCondition> found = new ArrayList<>();
        for (OnColumn condition : conditions) {
            int leaf = file.columnIds().indexOf(condition.column().id());
            if (leaf >= 0 && isPlain(file.info().columns().get(leaf), condition.column())) {
                found.add(condition.onLeaf().apply(leaf));
            }
        }
        return found;
    }

    private static boolean isPlain(FileColumn stored, Column column) {
        return stored.form() == FileColumn.Form.NATURAL
                && !stored.hasExactValues()
                && SqlType.named(stored.type()).isAlike(FileSource.typeOf(column));
    }

    private static Optional<IntFunction<LeafCondition>> among(List<TranslatedExpr> values, SqlType type) {
        if (type.isExact() || type.isDateOrTimestamp()) {
            List<BigDecimal> numbers =
                    values.stream().map(value -> value.range().min()).toList();
            return values.stream().allMatch(value -> value.range().isPoint())
                    ? Optional.of(leaf -> new LeafCondition.AmongNumbers(leaf, numbers))
                    : Optional.empty();
        }
        return switch (type) {
            case TEXT -> amongBytes(values, text -> text.getBytes(UTF_8));
            case UUID -> amongBytes(values, text -> HexFormat.of().parseHex(text.replace("-", "")));
            case BYTEA -> amongBytes(values, text -> HexFormat.of().parseHex(text.substring("\\x".length())));
            default -> Optional.empty();
        };
    }

    private static Optional<IntFunction<LeafCondition>> amongBytes(
            List<TranslatedExpr> values, Function<String, byte[]> stored) {
        List<byte[]> bytes = values.stream()
                .map(value -> stored.apply(requireNonNull(value.literal())))
                .toList();
        return Optional.of(leaf -> new LeafCondition.AmongBytes(leaf, bytes));
    }

    private static Optional<IntFunction<LeafCondition>> between(ValueRange range) {
        return range.equals(ValueRange.ANY)
                ? Optional.empty()
                : Optional.of(leaf -> new LeafCondition.Between(leaf, range.min(), range.max()));
    }
}
