package io.shardline.lifecycle.node;

import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.adopt.AdoptPlanner;
import io.shardline.lifecycle.analyze.StatisticsRefresher;
import io.shardline.lifecycle.archive.ArchivePlanner;
import io.shardline.lifecycle.erase.ErasePlanner;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.leave.LeavePlanner;
import io.shardline.lifecycle.move.MovePlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.precreate.PrecreatePlanner;
import io.shardline.lifecycle.recover.RecoverPlanner;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.restore.RestorePlanner;
import io.shardline.lifecycle.retain.RetainPlanner;
import io.shardline.lifecycle.schema.SchemaChanger;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.Optional;

/** The plan of each job. */
public final class JobPlanners {
    private JobPlanners() {}

    public static JobPlanner of(Job job) {
        return switch (job) {
            case PRECREATE -> new PrecreatePlanner();
            case ARCHIVE -> new ArchivePlanner();
            case RETAIN -> new RetainPlanner();
            case RESTORE -> new RestorePlanner();
            case MOVE, DRAIN -> new MovePlanner();
            case ERASE -> new ErasePlanner();
            case ADOPT -> new AdoptPlanner(new PrecreatePlanner());
            case VERIFY -> JobPlanners::verify;
            case RECOVER -> new RecoverPlanner();
            case ANALYZE -> JobPlanners::analyze;
            case HOLD, RELEASE -> JobPlanners::hold;
            case ALTER -> JobPlanners::alter;
            case LEAVE -> new LeavePlanner();
        };
    }

    private static List<JobStep> verify(Pass pass, TablePolicy policy) {
        Optional<ManagedTable> table = pass.tableEvenIfRefused(policy);
        if (table.isEmpty()) {
            return List.of();
        }
        NothingDue nothingDue = new NothingDue(pass, table.get());
        List<JobStep> tasks = nothingDue.partitionsIn(pass.request().range()).stream()
                .filter(partition -> partition.segment().isFile())
                .map(partition -> new JobStep(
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

    private static List<JobStep> analyze(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy).stream()
                .map(table -> JobStep.once(
                        "analyze " + table.name(),
                        () -> pass.count(
                                "foreign tables analyzed", new StatisticsRefresher(pass.site()).refresh(table))))
                .toList();
    }

    private static List<JobStep> hold(Pass pass, TablePolicy policy) {
        JobRequest request = pass.request();
        Optional<ManagedTable> found = pass.tableEvenIfRefused(policy);
        return List.of(JobStep.once(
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

    private static List<JobStep> alter(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        String statement = pass.request().required(JobOption.STATEMENT);
        ManagedTable table = pass.table(policy)
                .orElseThrow(() -> ShardlineException.Kind.REFUSED.error(
                        policy.name() + " has no partitions yet", "Change it directly"));
        if (pass.isDryRun()) {
            new SchemaChanger(site).check(table, statement);
        }
        JobStep root = JobStep.once("change " + table.name(), () -> new SchemaChanger(site).run(table.id(), statement));
        JobStep rest = JobStep.once(
                "bring the shard tables of " + table.name() + " in line",
                () -> new SchemaFollower(site).finish(table.id()));
        return pass.isDryRun() || pass.isSettled(root.name()) ? List.of(root, rest) : List.of(root);
    }
}
