package io.shardline.query.sql;

import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** An error for the client. postgres_fdw hands its SQLSTATE, message, detail and hint on to the application. */
public final class QueryException extends RuntimeException {
    public static final String CONNECTION_FAILURE = "08006";
    public static final String PROTOCOL_VIOLATION = "08P01";
    public static final String NOT_SUPPORTED = "0A000";
    public static final String BAD_ENCODING = "22021";
    public static final String CHECK_VIOLATION = "23514";
    public static final String NO_TRANSACTION = "25P01";
    public static final String FAILED_TRANSACTION = "25P02";
    public static final String UNDEFINED_STATEMENT = "26000";
    public static final String BAD_AUTHORIZATION = "28000";
    public static final String BAD_PASSWORD = "28P01";
    public static final String UNDEFINED_CURSOR = "34000";
    public static final String UNDEFINED_SAVEPOINT = "3B001";
    public static final String SERIALIZATION_FAILURE = "40001";
    public static final String NO_PRIVILEGE = "42501";
    public static final String SYNTAX_ERROR = "42601";
    public static final String UNDEFINED_COLUMN = "42703";
    public static final String UNDEFINED_TABLE = "42P01";
    public static final String UNDEFINED_PARAMETER = "42P02";
    public static final String OUT_OF_MEMORY = "53200";
    public static final String TOO_MANY_CONNECTIONS = "53300";
    public static final String LIMIT_EXCEEDED = "53400";
    public static final String TOO_COMPLEX = "54001";
    public static final String WRONG_STATE = "55000";
    public static final String CANCELED = "57014";
    public static final String IO_ERROR = "58030";
    public static final String INTERNAL = "XX000";

    private static final long serialVersionUID = 1L;

    private final String sqlState;
    private final TreeMap<Character, String> fields = new TreeMap<>();

    public QueryException(String sqlState, String message) {
        this(sqlState, message, null);
    }

    public QueryException(String sqlState, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.sqlState = sqlState;
        fields.put('C', sqlState);
        fields.put('M', message);
    }

    public static QueryException unsupported(String what) {
        return new QueryException(NOT_SUPPORTED, "the Shardline gateway does not support " + what);
    }

    public QueryException hint(@Nullable String hint) {
        return with('H', hint);
    }

    public QueryException detail(@Nullable String detail) {
        return with('D', detail);
    }

    public String sqlState() {
        return sqlState;
    }

    /** The fields of an ErrorResponse, by their protocol codes. */
    public Map<Character, String> fields() {
        return fields;
    }

    private QueryException with(char code, @Nullable String value) {
        if (value != null && !value.isEmpty()) {
            fields.put(code, value);
        }
        return this;
    }
}
