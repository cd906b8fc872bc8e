package io.shardline.scheduler.web;

import io.shardline.scheduler.watch.Health;
import io.shardline.scheduler.watch.Monitor;
import io.shardline.scheduler.watch.Status;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.stereotype.Component;

/** {@code GET /actuator/overview}: health and status in one answer. */
@Component
@Endpoint(id = "overview")
public class OverviewEndpoint {
    /** {@code status} is null while the coordinator is down. */
    public record Overview(Health health, @Nullable Status status, boolean mayAct) {}

    private final Monitor monitor;

    OverviewEndpoint(Monitor monitor) {
        this.monitor = monitor;
    }

    @ReadOperation
    public Overview overview(Principal caller) {
        Monitor.Reading reading = monitor.reading();
        return new Overview(
                reading.health(),
                reading.status() == null ? null : monitor.status(),
                caller.getName().equals(TokenFilter.FULL));
    }
}
