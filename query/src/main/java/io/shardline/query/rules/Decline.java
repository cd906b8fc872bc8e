package io.shardline.query.rules;

import java.util.Locale;

/** Thrown when a shortcut cannot be proved to give PostgreSQL's answer. It is not an error: PostgreSQL takes over. */
public final class Decline extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The reasons are few enough to serve as the label of a metric. */
    public enum Reason {
        CONSTRUCT,
        FUNCTION,
        TYPE,
        COLLATION,
        LITERAL,
        RANGE,
        VALUE,
        FAILURE,
        TABLE,
        SESSION;

        public Decline because(String detail) {
            return new Decline(this, detail);
        }

        public void unless(boolean proven, String detail) {
            if (!proven) {
                throw because(detail);
            }
        }

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Reason reason;

    private Decline(Reason reason, String detail) {
        super(detail, null, false, false);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}
