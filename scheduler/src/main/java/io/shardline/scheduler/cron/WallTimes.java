package io.shardline.scheduler.cron;

import java.time.LocalDateTime;
import java.util.Optional;

/** The readings of a wall clock that a cron expression matches. It knows nothing of zones. */
interface WallTimes {
    Optional<LocalDateTime> after(LocalDateTime time);
}
