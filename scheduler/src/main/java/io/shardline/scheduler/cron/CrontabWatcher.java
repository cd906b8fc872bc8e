package io.shardline.scheduler.cron;

import io.shardline.support.ShardlineException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Follows the crontab, as this node's file and the catalog have it. The file is polled, because mounted files change without a file event. */
public final class CrontabWatcher {
    private static final Logger LOG = LoggerFactory.getLogger(CrontabWatcher.class);

    private final @Nullable Path file;
    private List<CronLine> own;
    private volatile List<CronLine> lines;
    private volatile @Nullable String problem;

    /** Throws if the file is bad at the start. */
    public CrontabWatcher(@Nullable Path file, Collection<String> tables) {
        this.file = file;
        own = Crontab.read(file, tables);
        lines = own;
    }

    /** Offers this node's lines through {@code agree}, and returns those that are in force for the cluster. */
    public List<CronLine> agreeOnStart(UnaryOperator<String> agree) {
        lines = inForce(agree);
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

    /** Reads the file again, and hands on the lines that are in force if they have changed. */
    public void poll(Collection<String> tables, UnaryOperator<String> agree, Consumer<List<CronLine>> changed) {
        readFile(tables);
        List<CronLine> wanted = inForce(agree);
        if (!wanted.equals(lines)) {
            changed.accept(wanted);
            lines = wanted;
            LOG.info("Reloaded the schedule");
        }
    }

    private void readFile(Collection<String> tables) {
        try {
            own = Crontab.read(file, tables);
            problem = null;
        } catch (ShardlineException e) {
            String message = "The old schedule stays in force: " + e.getMessage();
            if (!message.equals(problem)) {
                LOG.error(message);
            }
            problem = message;
        }
    }

    /** The catalog gets the lines' keys, so that comments and spacing make no difference between two nodes. */
    private List<CronLine> inForce(UnaryOperator<String> agree) {
        String offered = own.stream().map(CronLine::key).collect(Collectors.joining("\n"));
        return agree.apply(offered).lines().map(CronLine::ofKey).toList();
    }
}
