package io.shardline.scheduler.doctor;

/**
 * The result of one check.
 *
 * @param fix the SQL, setting or command that mends it; empty if all is well
 */
public record Finding(Level level, String check, String message, String fix) {
    /** Only a FAIL changes the exit code. */
    public enum Level {
        OK,
        WARN,
        FAIL
    }
}
