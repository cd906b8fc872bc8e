package io.shardline.scheduler.web;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.monitor.RunView;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.stereotype.Component;

/** {@code /actuator/runs/{id}}: follows or cancels a run, on whichever node it is. */
@Component
@Endpoint(id = "runs")
public class RunsEndpoint {
    private final Database coordinator;

    RunsEndpoint(LifecycleNode line) {
        coordinator = line.site().coordinator();
    }

    @ReadOperation
    public @Nullable RunView run(@Selector long id) {
        return coordinator.get(sql -> JobRun.byId(sql, id)).map(RunView::of).orElse(null);
    }

    /** 409 if it has already ended. */
    @DeleteOperation
    public WebEndpointResponse<RunView> cancel(@Selector long id) {
        boolean stopping = coordinator.get(sql -> JobRun.cancel(sql, id));
        RunView run = run(id);
        return run == null ? new WebEndpointResponse<>(404) : new WebEndpointResponse<>(run, stopping ? 202 : 409);
    }
}
