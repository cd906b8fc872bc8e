package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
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
        Optional<ManagedTable> table = pass.tableEvenIfRefused(policy);
        if (table.isEmpty()) {
            return List.of();
        }
        NothingDue nothingDue = new NothingDue(pass, table.get());
        List<Task> tasks = nothingDue.partitionsIn(pass.request().range()).stream()
                .filter(partition -> partition.segment().isFile())
                .map(partition -> new Task(
                        "verify " + partition.segment().name(), false, true, retries -> verify(pass, partition)))
                .toList();
        nothingDue.explain(tasks, partition -> "not archived");
        return tasks;
    }

    /** Another job may have replaced and deleted the file meanwhile. The next plan then has the new one. */
    private static String verify(Pass pass, Partition partition) {
        Database coordinator = pass.site().coordinator();
        Segment file = partition.segment();
        try {
            pass.archive()
                    .verify(coordinator
                            .get(sql -> pass.archive().describe(sql, List.of(file.id())))
                            .get(0));
        } catch (ShardlineException e) {
            throw coordinator.get(sql -> Partitions.hasMovedOn(sql, partition))
                    ? ShardlineException.Kind.BUSY.error("Another job has just replaced " + file.name(), "Try again")
                    : e;
        }
        pass.count("rows verified", file.rows());
        return "verify " + file.name();
    }

    private static List<Task> analyze(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy).stream()
                .map(table -> Task.once(
                        "analyze " + table.name(),
                        () -> pass.count("foreign tables analyzed", new Statistics(pass.site()).refresh(table))))
                .toList();
    }

    private static List<Task> hold(Pass pass, TablePolicy policy) {
        JobRequest request = pass.request();
        Optional<ManagedTable> found = pass.tableEvenIfRefused(policy);
        return List.of(Task.once(
                request.job().label() + " " + policy.name() + " " + request.range(),
                () -> pass.site().coordinator().atomically(sql -> {
                    ManagedTable table = found.orElseThrow();
                    table.lockRow(sql);
                    if (request.job() == Job.HOLD) {
                        new Hold(request.range(), request.requestedBy()).place(sql, table.id());
                    } else {
                        release(sql, pass, table);
                    }
                })));
    }

    private static void release(Sql transaction, Pass pass, ManagedTable table) {
        long lifted = Hold.lift(transaction, table.id(), pass.request().range());
        pass.count("holds lifted", lifted);
        if (lifted == 0) {
            List<TimeRange> holds =
                    Hold.of(transaction, table.id()).stream().map(Hold::range).toList();
            pass.note("Nothing for release to do in " + table.name() + ": "
                    + (holds.isEmpty()
                            ? "it has no holds"
                            : "none of its holds lies wholly within the range " + holds));
        }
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
