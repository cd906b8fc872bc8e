package io.shardline.gateway.fdw;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.ReceiptTable;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.gateway.wire.Backend.Result;
import io.shardline.ingest.Receipts;
import io.shardline.query.duckdb.FileSource;
import io.shardline.query.postgres.ClientTransaction;
import io.shardline.query.rows.RowStream;
import io.shardline.query.rows.Tuple;
import io.shardline.query.sql.Command;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.QueryException;
import io.shardline.query.sql.SqlPrinter;
import io.shardline.table.ManagedTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes rows that belong in an archived range to the late table, which has the root's constraints. */
final class LateInsert {
    /** Where the ingest endpoint notes a request, so that the note commits with that request's late rows. */
    static final Expr RECEIPTS =
            Expr.of(Kind.TABLE, Receipts.GATEWAY_TABLE, Expr.of(Kind.NAME, Receipts.GATEWAY_SCHEMA));

    private LateInsert() {}

    static Result receipts(Command.Insert insert, List<@Nullable String> parameters, Sql writer) {
        String values = insert.rows().stream()
                .map(row -> "(" + constants(row.bind(parameters)) + ")")
                .collect(joining(", "));
        return Result.done(
                "INSERT 0 " + ReceiptTable.LOCAL.insertValues(writer, SqlPrinter.commas(insert.columns()), values));
    }

    static Result run(
            Command.Insert insert, List<@Nullable String> parameters, ManagedTable table, TimeRange range, Sql writer) {
        FileSource columns = new FileSource(table, List.of());
        String names = insert.columns().stream()
                .map(column -> ident(columns.column(column.text()).remoteName()))
                .collect(joining(", "));
        String values = insert.rows().stream()
                .map(row -> "(" + constants(row.bind(parameters)) + ", pg_current_xact_id())")
                .collect(joining(", "));
        String returning = insert.returning().stream()
                .map(item -> ", " + returned(item, columns))
                .collect(joining());
        String statement = "INSERT INTO %s (%s, %s) VALUES %s%s RETURNING %s AS inside%s"
                .formatted(
                        table.lateTable(),
                        names,
                        ManagedTable.LATE_XID,
                        values,
                        insert.skipConflicts() ? " ON CONFLICT DO NOTHING" : "",
                        table.withinRemote(range),
                        returning);
        int width = insert.returning().size();
        List<byte[]> rows = writer.list(statement, row -> {
            // PostgreSQL trusts a foreign partition to keep to its bounds. A row outside them would never be found.
            if (!row.flag("inside")) {
                throw new QueryException(
                        QueryException.CHECK_VIOLATION,
                        "new row for " + table.name() + " is outside the partition from " + range);
            }
            String[] texts = new String[width];
            for (int i = 0; i < width; i++) {
                texts[i] = row.result().getString(i + 2);
            }
            return Tuple.of(texts);
        });
        return width == 0 ? Result.done("INSERT 0 " + rows.size()) : new Result("INSERT 0", width, RowStream.of(rows));
    }

    private static Expr constants(Expr row) {
        if (!row.args().stream()
                .allMatch(value -> value.is(Kind.STRING) || value.is(Kind.NULL) || value.is(Kind.KEYWORD, "default"))) {
            throw QueryException.unsupported("expressions in INSERT");
        }
        return row;
    }

    private static String returned(Expr item, FileSource columns) {
        if (item.is(Kind.NULL) || item.is(Kind.COLUMN, FileSource.CTID)) {
            return ClientTransaction.text(item.is(Kind.NULL) ? "NULL" : FileSource.CTID);
        }
        if (!item.is(Kind.COLUMN)) {
            throw QueryException.unsupported("expressions in RETURNING");
        }
        return ClientTransaction.text(ident(columns.column(item.text()).remoteName()));
    }
}
