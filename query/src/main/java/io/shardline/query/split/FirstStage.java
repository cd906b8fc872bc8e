package io.shardline.query.split;

import io.shardline.catalog.GatewayView;
import io.shardline.query.duckdb.FileSource;
import io.shardline.query.engine.ExactPath;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.QueryException;
import io.shardline.query.sql.Select;
import io.shardline.support.Json;
import io.shardline.table.NameDigest;
import java.util.List;

/**
 * A first stage, as it travels inside the rewritten statement. The caller could have written it, so it is not trusted.
 *
 * @param columnTypes of the columns that it reads, as the second stage takes them to be
 * @param select has no FROM
 */
record FirstStage(int tableId, String columnTypes, String timeZone, String dateStyle, Select select) {
    static final String REQUEST = "stage";

    static FirstStage of(Expr request) {
        List<Expr> args = request.args();
        if (args.size() != 5
                || !args.get(0).text().matches("\\d{1,9}")
                || !args.get(4).is(Kind.SELECT)) {
            throw QueryException.unsupported("this request");
        }
        Select select = Select.of(args.get(4));
        if (select.from().isPresent()
                || args.get(4).find(Kind.SELECT).size() > 1
                || select.targets().size() > GatewayView.COLUMNS
                || args.get(4).find(Kind.COLUMN).stream()
                        .anyMatch(column ->
                                !column.args().isEmpty() || column.text().equals(FileSource.CTID))) {
            throw QueryException.unsupported("this first stage");
        }
        return new FirstStage(
                Integer.parseInt(args.get(0).text()),
                args.get(1).text(),
                args.get(2).text(),
                args.get(3).text(),
                select);
    }

    static String columnTypes(Select select, FileSource table) {
        return String.join(
                ", ",
                table.columnsIn(select.node()).stream()
                        .map(column -> column.labels() == null
                                ? ExactPath.declaration(column)
                                : "enum " + NameDigest.of(Json.write(column.labels())))
                        .toList());
    }

    String request() {
        return Expr.call(
                        REQUEST,
                        Expr.number(tableId),
                        Expr.string(columnTypes),
                        Expr.string(timeZone),
                        Expr.string(dateStyle),
                        select.node())
                .toString();
    }
}
