package io.shardline.scheduler.doctor;

/**
 * One result of the doctor's.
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
