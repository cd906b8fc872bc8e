package io.shardline.gateway.parallel;

import io.shardline.gateway.engine.ExactPath;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Expr.Kind;
import io.shardline.gateway.sql.QueryException;
import io.shardline.gateway.sql.Select;
import java.util.List;

/**
 * A first stage, as it travels inside the rewritten statement. The caller could have written it, so it is not trusted.
 *
 * @param columnTypes of the columns that it reads, as the second stage takes them to be
 * @param select has no FROM
 */
record Stage(int tableId, String columnTypes, String timeZone, String dateStyle, Select select) {
    static final String REQUEST = "stage";

    static Stage of(Expr request) {
        List<Expr> args = request.args();
        if (args.size() != 5
                || !args.get(0).text().matches("\\d{1,9}")
                || !args.get(4).is(Kind.SELECT)) {
            throw QueryException.unsupported("this request");
        }
        Select select = Select.of(args.get(4));
        if (select.from().isPresent()
                || args.get(4).find(Kind.SELECT).size() > 1
                || select.targets().size() > Requests.COLUMNS
                || args.get(4).find(Kind.COLUMN).stream()
                        .anyMatch(column ->
                                !column.args().isEmpty() || column.text().equals(Source.CTID))) {
            throw QueryException.unsupported("this first stage");
        }
        return new Stage(
                Integer.parseInt(args.get(0).text()),
                args.get(1).text(),
                args.get(2).text(),
                args.get(3).text(),
                select);
    }

    static String columnTypes(Select select, Source table) {
        return String.join(
                ", ",
                table.columnsIn(select.node()).stream()
                        .map(ExactPath::declaration)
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
