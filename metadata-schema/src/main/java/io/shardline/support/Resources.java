package io.shardline.support;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Things to close, the last opened first. One that fails to close does not keep the others open. */
public final class Resources implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Resources.class);

    private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

    private volatile boolean closed;

    /** Closes it at once, and throws, if these have been closed meanwhile. */
    public <T extends AutoCloseable> T add(T resource) {
        open.push(resource);
        if (closed) {
            close();
            throw new IllegalStateException("Stopped while starting");
        }
        return resource;
    }

    @Override
    public void close() {
        closed = true;
        for (AutoCloseable resource = open.poll(); resource != null; resource = open.poll()) {
            try {
                resource.close();
            } catch (Exception e) {
                LOG.warn(
                        "Could not close something: {}",
                        ShardlineException.of(e).getMessage());
            }
        }
    }
}
