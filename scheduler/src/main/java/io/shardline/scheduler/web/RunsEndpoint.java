package io.shardline.scheduler.web;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.sql.Database;
import io.shardline.scheduler.monitor.RunView;
import java.util.Optional;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** {@code /actuator/runs/{id}}: follows or cancels a run, on whichever node it is. */
@RestController
class RunsEndpoint {
    private final Database coordinator;

    RunsEndpoint(Database coordinator) {
        this.coordinator = coordinator;
    }

    @GetMapping("/actuator/runs/{id}")
    ResponseEntity<RunView> run(@PathVariable long id) {
        return ResponseEntity.of(find(id));
    }

    /** Answers 409 if the run has already ended. */
    @DeleteMapping("/actuator/runs/{id}")
    ResponseEntity<RunView> cancel(@PathVariable long id) {
        boolean stopping = coordinator.get(sql -> JobRun.cancel(sql, id));
        return find(id).map(run -> ResponseEntity.status(stopping ? 202 : 409).body(run))
                .orElseGet(() -> ResponseEntity.notFound().build());
    }

    private Optional<RunView> find(long id) {
        return coordinator.get(sql -> JobRun.byId(sql, id)).map(RunView::of);
    }
}
