package io.shardline.integration.differential;

import java.util.Set;

/** Types that can stand in for each other in an expression. */
enum Family {
    INT,
    NUM,
    FLOAT,
    TEXT,
    BOOL,
    DATE,
    STAMP,
    STAMPTZ,
    TIME,
    SPAN,
    JSONB,
    INTS,
    TEXTS,
    BYTES,
    /** Compared only with values of its own type. */
    OTHER,
    /** Has no equality: only selected, and tested for NULL. */
    OPAQUE;

    boolean hasMinAndMax() {
        return !Set.of(BOOL, JSONB, BYTES, OTHER, OPAQUE).contains(this);
    }

    /** Whether equal values may print differently, as 0 and -0 or 1.0 and 1.00 do. */
    boolean hasSynonyms() {
        return this == NUM || this == FLOAT || this == JSONB;
    }
}
