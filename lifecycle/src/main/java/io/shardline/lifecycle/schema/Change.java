package io.shardline.lifecycle.schema;

import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A schema statement, cut around the name of what it changes, so that it can be aimed at another table.
 *
 * @param subject the table, or for DROP INDEX the index
 */
public record Change(Type type, String head, String subject, String tail) {
    /** The statements that alter takes. */
    public enum Type {
        ALTER_TABLE("(ALTER\\s+TABLE)(?:\\s+IF\\s+EXISTS)?(?:\\s+ONLY)?()\\s+"),
        CREATE_INDEX("(CREATE\\s+(?:UNIQUE\\s+)?INDEX)(?:\\s+CONCURRENTLY)?((?:\\s+IF\\s+NOT\\s+EXISTS)?(?:\\s+"
                + Change.WORD + ")?\\s+ON)(?:\\s+ONLY)?\\s+"),
        DROP_INDEX("(DROP\\s+INDEX)(?:\\s+CONCURRENTLY)?((?:\\s+IF\\s+EXISTS)?)\\s+");

        private final String start;

        Type(String start) {
            this.start = start;
        }
    }

    private static final String WORD = "(?:(?:\"[^\"]*+\")++|[^\\s\"(),.;]++)";
    private static final String COMMENTS = "(?:[\\s\\uFEFF]++|--[^\\n]*+\\n|/\\*.*?\\*/)*+";

    public static Change parse(String statement) {
        Sql.requireOneStatement(
                statement.replaceFirst("(?s);" + COMMENTS + "(?:--[^\\n]*)?$", ""), "The schema change");
        for (Type type : Type.values()) {
            Matcher parts = Pattern.compile(
                            COMMENTS + type.start + "(" + WORD + "(?:\\." + WORD + ")?)(.*)",
                            Pattern.CASE_INSENSITIVE | Pattern.DOTALL)
                    .matcher(statement);
            if (parts.matches()) {
                return new Change(type, parts.group(1) + parts.group(2), parts.group(3), parts.group(4));
            }
        }
        throw ShardlineException.Kind.BAD_INPUT.error(
                "This is no ALTER TABLE, CREATE INDEX or DROP INDEX",
                "Run other statements on the coordinator directly");
    }

    /** The name of the table that it changes, or its subject if that is unknown. */
    public String table(Sql sql) {
        return type != Type.DROP_INDEX
                ? subject
                : sql.first(
                                "SELECT indrelid::regclass AS name FROM pg_index WHERE indexrelid = ?::oid",
                                row -> row.text("name"),
                                ManagedTable.oidOf(sql, subject))
                        .orElse(subject);
    }

    /** Runs it, without CONCURRENTLY or ONLY, with names resolved as the user's would be. */
    void runOn(Sql transaction, String relation) {
        transaction.useRolePath();
        transaction.execute(head + " " + (type == Type.DROP_INDEX ? subject : relation) + tail);
        transaction.execute("SET LOCAL search_path = pg_catalog");
    }

    boolean mentions(String keyword) {
        return Pattern.compile("\\b" + keyword + "\\b", Pattern.CASE_INSENSITIVE)
                .matcher(tail.replaceAll("'[^']*'|\"[^\"]*\"", " "))
                .find();
    }
}
