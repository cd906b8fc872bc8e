package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.adopt.AdoptPlan;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.schema.Alteration;
import io.shardline.lifecycle.schema.Follower;
import io.shardline.lifecycle.step.Statistics;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.List;
import java.util.Optional;

/** The plan of each job. */
public final class Plans {
    private Plans() {}

    public static Plan of(Job job) {
        return switch (job) {
            case PRECREATE -> new PrecreatePlan();
            case ARCHIVE -> new ArchivePlan();
            case RETAIN -> new RetainPlan();
            case RESTORE -> new RestorePlan();
            case MOVE, DRAIN -> new MovePlan();
            case ERASE -> new ErasePlan();
            case ADOPT -> new AdoptPlan(new PrecreatePlan());
            case VERIFY -> Plans::verify;
            case RECOVER -> new RecoverPlan();
            case ANALYZE -> Plans::analyze;
            case HOLD, RELEASE -> Plans::hold;
            case ALTER -> Plans::alter;
            case LEAVE -> new LeavePlan();
        };
    }

    private static List<Task> verify(Pass pass, TablePolicy policy) {
        Database coordinator = pass.site().coordinator();
        return pass.table(policy).stream()
                .flatMap(table ->
                        coordinator
                                .get(sql -> Partitions.overlapping(
                                        sql, table.id(), pass.request().range()))
                                .stream())
                .map(Partition::segment)
                .filter(Segment::isFile)
                .map(file -> new Task("verify " + file.name(), false, true, retries -> {
                    pass.archive()
                            .verify(coordinator
                                    .get(sql -> pass.archive().describe(sql, List.of(file.id())))
                                    .get(0));
                    pass.count("rows verified", file.rows());
                    return "verify " + file.name();
                }))
                .toList();
    }

    private static List<Task> analyze(Pass pass, TablePolicy policy) {
        return pass.table(policy).stream()
                .map(table -> Task.once(
                        "analyze " + table.name(),
                        () -> pass.count("foreign tables analyzed", new Statistics(pass.site()).refresh(table))))
                .toList();
    }

    private static List<Task> hold(Pass pass, TablePolicy policy) {
        JobRequest request = pass.request();
        Optional<ManagedTable> found = pass.table(policy);
        return List.of(Task.once(
                request.job().label() + " " + policy.name() + " " + request.range(),
                () -> pass.site().coordinator().atomically(sql -> {
                    ManagedTable table = found.orElseThrow();
                    table.lockRow(sql);
                    if (request.job() == Job.HOLD) {
                        new Hold(request.range(), request.requestedBy()).place(sql, table.id());
                    } else {
                        pass.count("holds lifted", Hold.lift(sql, table.id(), request.range()));
                    }
                })));
    }

    private static List<Task> alter(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        String statement = pass.request().required(Option.STATEMENT);
        ManagedTable table = pass.table(policy)
                .orElseThrow(() -> ShardlineException.Kind.REFUSED.error(
                        policy.name() + " has no partitions yet", "Change it directly"));
        if (pass.isDryRun()) {
            new Alteration(site).check(table, statement);
        }
        Task root = Task.once("change " + table.name(), () -> new Alteration(site).run(table.id(), statement));
        Task rest = Task.once(
                "bring the shard tables of " + table.name() + " in line", () -> new Follower(site).finish(table.id()));
        return pass.isDryRun() || pass.isSettled(root.name()) ? List.of(root, rest) : List.of(root);
    }
}
