package io.shardline.scheduler.cron;

import io.shardline.support.ShardlineException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The last good content of a crontab. It is polled, because mounted files change without a file event. */
public final class CrontabWatcher {
    private static final Logger LOG = LoggerFactory.getLogger(CrontabWatcher.class);

    private final @Nullable Path file;
    private volatile List<CronLine> lines;
    private volatile @Nullable String problem;

    /** Throws if the file is bad at the start. */
    public CrontabWatcher(@Nullable Path file, Collection<String> tables) {
        this.file = file;
        lines = Crontab.read(file, tables);
    }

    public List<CronLine> lines() {
        return lines;
    }

    /** Why the file's present content is not in force. */
    public Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    public Optional<Instant> next(String job, Instant after) {
        return lines.stream()
                .filter(line -> line.job().equals(job))
                .flatMap(line -> line.next(after).stream())
                .min(Comparator.naturalOrder());
    }

    /** Reads the file again, and hands on its lines if they are good and have changed. */
    public void poll(Collection<String> tables, Consumer<List<CronLine>> changed) {
        try {
            List<CronLine> read = Crontab.read(file, tables);
            if (!read.equals(lines)) {
                changed.accept(read);
                lines = read;
                LOG.info("Reloaded {}", file);
            }
            problem = null;
        } catch (ShardlineException e) {
            String message = "The old schedule stays in force: " + e.getMessage();
            if (!message.equals(problem)) {
                LOG.error(message);
            }
            problem = message;
        }
    }
}
