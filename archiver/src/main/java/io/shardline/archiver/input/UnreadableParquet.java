package io.shardline.archiver.input;

import org.jspecify.annotations.Nullable;

/** A file is damaged, or holds what we do not read. It is unchecked so that it can pass through parquet-java. */
public final class UnreadableParquet extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final String remedy;

    UnreadableParquet(String reason, String remedy, @Nullable Throwable cause) {
        super(reason, cause);
        this.remedy = remedy;
    }

    static UnreadableParquet damaged(String reason, @Nullable Throwable cause) {
        return new UnreadableParquet(reason, "Check that it is whole", cause);
    }

    public String remedy() {
        return remedy;
    }
}
