package io.shardline.archiver.store;

import java.io.IOException;

/** A failure of the store whose remedy is known. */
public final class StoreException extends IOException {
    private static final long serialVersionUID = 1L;

    private final String reason;
    private final String remedy;

    StoreException(String reason, String remedy, Throwable cause) {
        super(reason + ". " + remedy, cause);
        this.reason = reason;
        this.remedy = remedy;
    }

    public String reason() {
        return reason;
    }

    public String remedy() {
        return remedy;
    }
}
