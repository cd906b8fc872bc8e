package io.shardline.gateway.wire;

import io.shardline.query.rows.RowStream;
import io.shardline.query.sql.Command;
import io.shardline.query.sql.QueryException;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives meaning to the statements of one connection. Only one thread at a time changes it. */
public interface Backend extends AutoCloseable {
    /** What a statement gave. If it has rows, even none, their number is appended to the tag. */
    record Result(String tag, int width, @Nullable RowStream rows) {
        public static Result done(String tag) {
            return new Result(tag, 0, null);
        }
    }

    /** The client's application_name, told once before its first statement. */
    default void named(String applicationName) {}

    Result execute(Command command, List<@Nullable String> parameters) throws IOException, SQLException;

    /** Notes that a statement has failed, and says how to tell the client. */
    QueryException failed(Throwable cause);

    /** The transaction status of ReadyForQuery: 'I', 'T' or 'E'. */
    char status();

    /**
     * Whether a COMMIT would have nothing to store or to check, and would come without a CLOSE or a RELEASE before it.
     * A gateway that has to stop answers such a COMMIT in advance.
     */
    default boolean canCommitInAdvance() {
        return false;
    }

    /** Whether {@link #idle} is worth a thread. */
    default boolean hasIdleWork() {
        return true;
    }

    /** Called when the client has the answer to a FETCH and is busy with it: a chance to work ahead. */
    void idle();

    @Override
    void close();
}
