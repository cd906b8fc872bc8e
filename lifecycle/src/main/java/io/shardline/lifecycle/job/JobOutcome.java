package io.shardline.lifecycle.job;

import java.util.Locale;

/** How a run ended. */
public enum JobOutcome {
    DONE,
    FAILED,
    CANCELLED;

    /** The word that the job history stores. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
