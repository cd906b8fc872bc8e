package io.shardline.query.sql;

import java.util.List;

/** A statement that postgres_fdw may send. */
public sealed interface Command {
    /** The name of a BEGIN that asks for this isolation level. */
    String SERIALIZABLE = "serializable";

    enum Verb {
        SET,
        BEGIN,
        COMMIT,
        ROLLBACK,
        SAVEPOINT,
        RELEASE,
        ROLLBACK_TO,
        CLOSE,
        DEALLOCATE
    }

    /** A statement that only changes the session. The name is that of its savepoint, cursor or statement, or "". */
    record Control(Verb verb, String name) implements Command {}

    record Declare(String cursor, Select select) implements Command {}

    record Fetch(String cursor, int count) implements Command {}

    record Query(Select select) implements Command {}

    record Explain(Select select) implements Command {}

    /** Each row is a LIST of values. */
    record Insert(Expr table, List<Expr> columns, List<Expr> rows, boolean skipConflicts, List<Expr> returning)
            implements Command {}

    /** An UPDATE or a DELETE, reduced to the rows that it would change. */
    record Modify(String verb, Expr table, Select matches, int returning) implements Command {}

    record Truncate(Expr table) implements Command {}
}
