package io.shardline.integration;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.shardline.query.engine.QueryPath;
import io.shardline.query.engine.QueryPathCounter;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

class QueryLogTest {
    @Test
    void theLoggerThatTheManualNamesLogsThePathOfEachBatch() {
        String name = Manual.find("`logging\\.level\\.([\\w.]+)` to `debug`", Manual.read("docs/querying.md"))
                .get(0);
        Logger logger = (Logger) LoggerFactory.getLogger(name);
        ListAppender<ILoggingEvent> log = new ListAppender<>();
        log.start();
        logger.addAppender(log);
        logger.setLevel(Level.DEBUG);
        try {
            new QueryPathCounter().note(QueryPath.FAST, "3 files of public.calls");
        } finally {
            logger.setLevel(null);
            logger.detachAppender(log);
        }

        assertThat(log.list)
                .extracting(ILoggingEvent::getFormattedMessage)
                .contains("fast path: 3 files of public.calls");
    }
}
