package io.shardline.archiver.input;

/** A record holds more than its reader allows. */
public final class RecordTooLarge extends RuntimeException {
    private static final long serialVersionUID = 1L;
}
