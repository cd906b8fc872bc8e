package io.shardline.lifecycle.relocation;

import io.shardline.catalog.Rewrites;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.policy.FilePacking;
import io.shardline.lifecycle.rewrite.SegmentSweeper;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Plans the removal of the files and tables that were replaced or abandoned. */
public record SweepPlanner(Database coordinator, SegmentSweeper sweeper) {
    /** Tables are dropped in one transaction, which holds a few locks for each. */
    private static final int MOST_AT_ONCE = 48;

    private record Sweep(List<Long> segmentIds) implements StepKey {}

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
                () -> coordinator.run(sql -> Rewrites.withdrawAbandoned(sql, table.id())),
                rest);
    }

    private List<JobStep> steps(RelocationScope scope, boolean early) {
        return coordinator.get(sql -> Segments.unused(sql, scope.table().id(), early)).stream()
                .flatMap(group -> FilePacking.groups(group, segment -> 0, 1, MOST_AT_ONCE).stream())
                .map(segments -> sweep(scope, segments))
                .toList();
    }

    private JobStep sweep(RelocationScope scope, List<Segment> segments) {
        Segment first = segments.get(0);
        String what = first.name() + (segments.size() == 1 ? "" : " and " + (segments.size() - 1) + " more");
        String name = first.isFile() ? "delete " + what : "drop " + what + " on " + first.onShard();
        return JobStep.once(new Sweep(segments.stream().map(Segment::id).toList()), name, () -> {
            scope.cluster().requireUp(first);
            sweeper.remove(scope.table(), segments);
        });
    }
}
