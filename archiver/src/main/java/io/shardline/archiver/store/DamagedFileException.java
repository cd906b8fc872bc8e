package io.shardline.archiver.store;

import java.io.IOException;

/** The store has answered, but not with the bytes that were written. */
public final class DamagedFileException extends IOException {
    private static final long serialVersionUID = 1L;

    DamagedFileException(String how) {
        super(how);
    }
}
