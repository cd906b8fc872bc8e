package io.shardline.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A failure that an operator can act on. Its message names the cause and, where there is one, the remedy. */
public class ShardlineException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The one catalogue of failures, behind exit codes, HTTP statuses and the gateway's SQLSTATEs. */
    public enum Kind {
        FAILED(1, 500, "XX000"),
        BAD_INPUT(2, 400, "22023"),
        REFUSED(3, 422, "0A000"),
        BUSY(4, 409, "55P03"),
        UNAVAILABLE(5, 503, "58000"),
        DAMAGED(6, 500, "XX001"),
        WRONG_IDENTITY(7, 503, "55000");

        public final int exitCode;
        public final int httpStatus;
        public final String sqlState;

        Kind(int exitCode, int httpStatus, String sqlState) {
            this.exitCode = exitCode;
            this.httpStatus = httpStatus;
            this.sqlState = sqlState;
        }

        public ShardlineException error(String cause, String remedy) {
            return new ShardlineException(this, cause, remedy, null);
        }
    }

    private final Kind kind;
    private final String reason;
    private final String hint;

    public ShardlineException(Kind kind, String reason, String hint, @Nullable Throwable cause) {
        super(hint.isEmpty() ? reason : reason + ". " + hint, cause);
        this.kind = kind;
        this.reason = reason;
        this.hint = hint;
    }

    /** Classifies any failure. */
    public static ShardlineException of(Throwable failure) {
        if (failure instanceof ShardlineException known) {
            return known;
        }
        if (failure instanceof SQLException sql) {
            return new DatabaseException(sql);
        }
        boolean io = failure instanceof IOException || failure instanceof UncheckedIOException;
        return new ShardlineException(io ? Kind.UNAVAILABLE : Kind.FAILED, failure.toString(), "", failure);
    }

    public Kind kind() {
        return kind;
    }

    /** The message without its remedy. */
    public String reason() {
        return reason;
    }

    public String hint() {
        return hint;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
