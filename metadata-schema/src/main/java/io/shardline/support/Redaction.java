package io.shardline.support;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Keeps the values of users' rows out of what outlives an erasure: the job history, trouble and the log. */
public final class Redaction {
    private static final String BLANK = "...";

    /**
     * The starts of the SQLSTATEs whose main message may quote a value: bad data, errors in a statement's text, and
     * errors from users' functions, extensions and the gateway.
     */
    private static final List<String> QUOTING = List.of("22", "38", "39", "42601", "P0", "XX000");

    private Redaction() {}

    /** The failure's message. Of an error from PostgreSQL it keeps no detail or context, since those print whole rows. */
    public static String messageOf(Throwable failure) {
        ShardlineException known = ShardlineException.of(failure);
        String message = known.getMessage();
        // Any error about a user's own text may quote it.
        boolean quotesInput = known.kind() == ShardlineException.Kind.BAD_INPUT;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof PSQLException database && database.getServerErrorMessage() != null) {
                message = message.replace(String.valueOf(database.getMessage()), redacted(database, quotesInput));
            }
        }
        return message;
    }

    /** For the log: the stack of the failure's first cause, under a message without values. */
    public static Throwable traceOf(Throwable failure) {
        Throwable first = failure;
        while (first.getCause() != null) {
            first = first.getCause();
        }
        Throwable trace = new Throwable(first.getClass().getName() + ": " + messageOf(failure));
        trace.setStackTrace(first.getStackTrace());
        return trace;
    }

    private static String redacted(PSQLException failure, boolean quotesInput) {
        ServerErrorMessage error = requireNonNull(failure.getServerErrorMessage());
        String state = String.valueOf(failure.getSQLState());
        String message = String.valueOf(error.getMessage());
        // A function can raise any text under any SQLSTATE.
        if (String.valueOf(error.getWhere()).contains("RAISE")) {
            return "%s: a function raised SQLSTATE %s".formatted(error.getSeverity(), state);
        }
        if (quotesInput || QUOTING.stream().anyMatch(state::startsWith)) {
            String leadingWords = message.split("[^\\p{L} ]", 2)[0];
            return "%s: %s %s (SQLSTATE %s)".formatted(error.getSeverity(), leadingWords.strip(), BLANK, state);
        }
        return error.getSeverity() + ": " + message;
    }
}
