package io.shardline.scheduler.web;

import io.shardline.scheduler.monitor.ClusterStatus;
import io.shardline.scheduler.monitor.Health;
import io.shardline.scheduler.monitor.HealthMonitor;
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
    public record Overview(Health health, @Nullable ClusterStatus status, boolean mayAct) {}

    private final HealthMonitor monitor;

    OverviewEndpoint(HealthMonitor monitor) {
        this.monitor = monitor;
    }

    @ReadOperation
    public Overview overview(Principal caller) {
        HealthMonitor.Reading reading = monitor.reading();
        return new Overview(
                reading.health(),
                reading.status() == null ? null : monitor.status(),
                caller.getName().equals(TokenFilter.FULL));
    }
}
