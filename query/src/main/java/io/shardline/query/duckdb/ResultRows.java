package io.shardline.query.duckdb;

import io.shardline.archiver.text.TextBuffer;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.rows.RowStream;
import io.shardline.query.rows.Tuple;
import io.shardline.query.rules.SqlType;
import io.shardline.query.rules.TranslatedExpr;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Turns DuckDB's result into tuples. Values cross JDBC as longs, doubles and bytes, which cost a fraction of strings. It
 * reads a ResultSet because the driver's chunk API ends silently on an error in mid-stream.
 */
final class ResultRows implements RowStream {

    private final Statement statement;
    private final AtomicBoolean working = new AtomicBoolean();
    private final Cancellation.Watch watch;
    private final ResultSet result;
    private final TranslatedExpr[] columns;
    private final Cancellation cancellation;
    private final Tuple tuple = new Tuple();
    private boolean ended;

    ResultRows(Statement statement, ResultSet result, List<TranslatedExpr> columns, Cancellation cancellation) {
        this.statement = statement;
        this.result = result;
        this.columns = columns.toArray(TranslatedExpr[]::new);
        this.cancellation = cancellation;
        watch = cancellation.watch(this::interrupt);
    }

    /** A cancel stops only the statement that is running. A cursor that is open but idle must survive it. */
    private void interrupt() throws SQLException {
        if (working.get()) {
            statement.cancel();
        }
    }

    @Override
    public void close() {
        watch.close();
    }

    /** The SQL that yields a value in the form that {@link #next} reads. */
    static String select(TranslatedExpr value) {
        return switch (value.type()) {
            case BOOLEAN, INT2, INT4, INT8, TIME -> value.as("BIGINT");
            case FLOAT4, FLOAT8 -> value.as("DOUBLE");
            case DATE -> "CAST(" + value.sql() + " - DATE '1970-01-01' AS BIGINT)";
            case TIMESTAMP, TIMESTAMPTZ -> "epoch_us(" + value.sql() + ")";
            case BYTEA, UUID -> value.sql();
            case NUMERIC ->
                isShort(value)
                        ? value.as(value.duckDbType())
                        : "encode(CAST(" + value.as(value.duckDbType()) + " AS VARCHAR))";
            default -> "encode(" + value.as("VARCHAR") + ")";
        };
    }

    private static boolean isShort(TranslatedExpr numeric) {
        return numeric.precision() <= TranslatedExpr.LONG_PRECISION;
    }

    @Override
    public byte @Nullable [] next() throws SQLException {
        working.lazySet(true);
        ended = ended || !result.next();
        working.lazySet(false);
        // An interrupted stream must never pass for a finished one.
        cancellation.check();
        if (ended) {
            return null;
        }
        tuple.start(columns.length);
        for (int i = 0; i < columns.length; i++) {
            switch (columns[i].type()) {
                case BOOLEAN, INT2, INT4, INT8, DATE, TIME, TIMESTAMP, TIMESTAMPTZ ->
                    addLong(columns[i].type(), result.getLong(i + 1));
                case FLOAT4, FLOAT8 -> addDouble(columns[i].type(), result.getDouble(i + 1));
                default -> {
                    if (columns[i].type() == SqlType.NUMERIC && isShort(columns[i])) {
                        addDecimal(result.getBigDecimal(i + 1));
                    } else {
                        addBytes(columns[i].type(), result.getBytes(i + 1));
                    }
                }
            }
        }
        return tuple.finish();
    }

    private void addLong(SqlType type, long value) throws SQLException {
        if (result.wasNull()) {
            tuple.addNull();
            return;
        }
        TextBuffer out = tuple.openValue();
        switch (type) {
            case BOOLEAN -> out.bool(value != 0);
            case DATE -> out.date(value);
            case TIME -> out.time(value);
            case TIMESTAMP -> out.timestamp(value);
            case TIMESTAMPTZ -> out.timestamptz(value);
            default -> out.integer(value);
        }
        tuple.closeValue();
    }

    private void addDouble(SqlType type, double value) throws SQLException {
        if (result.wasNull()) {
            tuple.addNull();
            return;
        }
        if (type == SqlType.FLOAT4) {
            tuple.openValue().float4((float) value);
        } else {
            tuple.openValue().float8(value);
        }
        tuple.closeValue();
    }

    private void addDecimal(@Nullable BigDecimal value) {
        if (value == null) {
            tuple.addNull();
            return;
        }
        tuple.openValue().decimal(value.scaleByPowerOfTen(value.scale()).longValue(), value.scale());
        tuple.closeValue();
    }

    private void addBytes(SqlType type, byte @Nullable [] value) {
        if (value == null) {
            tuple.addNull();
            return;
        }
        TextBuffer out = tuple.openValue();
        switch (type) {
            case BYTEA -> out.bytea(value, 0, value.length);
            case UUID -> out.uuid(value, 0);
            default -> out.raw(value, 0, value.length);
        }
        tuple.closeValue();
    }
}
