package io.shardline.ingest;

import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.table.Column;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** PostgreSQL's refusal of a row, put in the terms of the input and of the user's table. */
record Rejection(IngestTarget target, DatabaseException failure) {
    private static final Pattern PLACE =
            Pattern.compile("^COPY .*?, line (\\d+)(?:, column (.*?): )?", Pattern.MULTILINE);

    private static final Pattern NULL_WORD = Pattern.compile("(?i): \"(null|none|nil|na[nt]?|<na>|#?n/a|-|\\\\N)\"$");

    /**
     * The row of the COPY, from 0. postgres_fdw sends rows on in groups, so its errors name either no row or the last
     * one sent, and are not trusted here.
     */
    OptionalInt row() {
        Matcher place = PLACE.matcher(context());
        return place.find() && !context().contains("remote SQL command")
                ? OptionalInt.of(Integer.parseInt(place.group(1)) - 1)
                : OptionalInt.empty();
    }

    /** {@code where} is "Line 7" or the like. */
    ShardlineException at(String where, @Nullable String knownColumn) {
        ServerErrorMessage server = server();
        String cause = server == null ? failure.reason() : String.valueOf(server.getMessage());
        String detail = server == null || server.getDetail() == null ? "" : " (" + server.getDetail() + ")";
        List<Column> named = target.table().shape().columns().stream()
                .filter(column -> isNamed(column, cause))
                .toList();
        String column = knownColumn != null
                ? knownColumn
                : named.size() == 1 ? named.get(0).name() : null;
        return ShardlineException.Kind.BAD_INPUT.error(
                where + (column == null ? "" : ", column " + column) + ": " + inUsersTerms(cause + detail),
                remedy(cause));
    }

    private static String remedy(String cause) {
        if (cause.endsWith(": \"\"")) {
            return "In CSV, the option " + IngestOptions.EMPTY_IS_NULL + " reads \"\" as NULL";
        }
        return NULL_WORD.matcher(cause).find()
                ? "If that stands for NULL in CSV, name it with the option " + IngestOptions.NULL
                : "";
    }

    private boolean isNamed(Column column, String cause) {
        Matcher place = PLACE.matcher(context());
        String blamed = place.find() ? place.group(2) : null;
        return Stream.of(column.name(), column.remoteName())
                .anyMatch(name -> blamed == null ? cause.contains("column \"" + name + "\"") : blamed.equals(name));
    }

    private String inUsersTerms(String message) {
        String text = message.replaceAll(
                "relation \"" + Pattern.quote(target.table().row().prefix()) + "_\\w+\"",
                Matcher.quoteReplacement(target.table().name()));
        for (Column column : target.table().shape().columns()) {
            text = text.replace('"' + column.remoteName() + '"', '"' + column.name() + '"');
        }
        return text;
    }

    private String context() {
        ServerErrorMessage server = server();
        return server == null ? "" : Objects.requireNonNullElse(server.getWhere(), "");
    }

    private @Nullable ServerErrorMessage server() {
        return failure.failure() instanceof PSQLException postgres ? postgres.getServerErrorMessage() : null;
    }
}
