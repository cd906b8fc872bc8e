package io.shardline.lifecycle.relocation;

import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.rewrite.SegmentSweeper;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Plans the removal of the files and tables that were replaced or abandoned. */
public record SweepPlanner(Database coordinator, SegmentSweeper sweeper) {
    private record Sweep(long segmentId) implements StepKey {}

    /** The plan, followed by the sweeps whose grace has passed. */
    public Plan appendTo(Plan.Steps plan, RelocationScope scope) {
        return afterAbandoning(scope.table(), () -> plan.plus(steps(scope, false)));
    }

    /** Hands the planner the sweeps of everything that is unused, whatever grace it has left. */
    public Plan withoutGrace(RelocationScope scope, Function<List<JobStep>, Plan> planner) {
        return afterAbandoning(scope.table(), () -> planner.apply(steps(scope, true)));
    }

    /** A successor that nobody is building any more counts as unused only once its partition has let go of it. */
    private Plan afterAbandoning(ManagedTable table, Supplier<Plan> rest) {
        return Plan.after(
                "let go of the abandoned copies of " + table.name(),
                () -> coordinator.run(sql -> Partitions.dropAbandonedSuccessors(sql, table.id())),
                rest);
    }

    private List<JobStep> steps(RelocationScope scope, boolean early) {
        return coordinator.get(sql -> Segments.unused(sql, scope.table().id(), early)).stream()
                .map(segment -> sweep(scope, segment))
                .toList();
    }

    private JobStep sweep(RelocationScope scope, Segment segment) {
        String name =
                segment.isFile() ? "delete " + segment.name() : "drop " + segment.name() + " on " + segment.onShard();
        return JobStep.once(new Sweep(segment.id()), name, () -> {
            scope.cluster().requireUp(segment);
            sweeper.remove(scope.table(), segment);
        });
    }
}
