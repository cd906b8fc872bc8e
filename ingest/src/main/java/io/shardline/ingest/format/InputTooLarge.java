package io.shardline.ingest.format;

import io.shardline.support.ShardlineException;

/** A row, or a whole input, is past a limit on size. */
public final class InputTooLarge extends ShardlineException {
    private static final long serialVersionUID = 1L;

    InputTooLarge(String cause, String remedy) {
        super(Kind.BAD_INPUT, cause, remedy, null);
    }

    static InputTooLarge row(long position, int limit, String remedy) {
        return new InputTooLarge(Position.describe(position) + " is longer than " + limit + " characters", remedy);
    }
}
