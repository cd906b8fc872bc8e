package io.shardline.ingest.format;

import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rows of an input in one format. */
interface RowSource {
    /** Returns the next row, or null at the end. */
    @Nullable
    InputRow next() throws IOException;

    /** Rewrites values whose meaning depends on the rows around them. */
    default void settle(List<InputRow> rows) {}

    /** The error for a value that can be read in two ways, as long as nothing in the input has shown which is meant. */
    default Optional<ShardlineException> doubt() {
        return Optional.empty();
    }
}
