package io.shardline.lifecycle.node;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.adopt.AdoptJob;
import io.shardline.lifecycle.adopt.Adopter;
import io.shardline.lifecycle.alter.AlterJob;
import io.shardline.lifecycle.analyze.AnalyzeJob;
import io.shardline.lifecycle.analyze.StatisticsRefresher;
import io.shardline.lifecycle.archive.ArchiveJob;
import io.shardline.lifecycle.cluster.CachePurger;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.erase.EraseJob;
import io.shardline.lifecycle.erase.RowEraser;
import io.shardline.lifecycle.hold.HoldJob;
import io.shardline.lifecycle.hold.ReleaseJob;
import io.shardline.lifecycle.job.JobAdmission;
import io.shardline.lifecycle.job.JobHistory;
import io.shardline.lifecycle.job.JobRegistry;
import io.shardline.lifecycle.job.JobRunner;
import io.shardline.lifecycle.leave.LeaveJob;
import io.shardline.lifecycle.move.DrainJob;
import io.shardline.lifecycle.move.HotPartitionMover;
import io.shardline.lifecycle.move.MoveJob;
import io.shardline.lifecycle.precreate.PrecreateJob;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.lifecycle.recover.FileFinder;
import io.shardline.lifecycle.recover.FileRecoverer;
import io.shardline.lifecycle.recover.RecoverJob;
import io.shardline.lifecycle.recover.SupersededFiles;
import io.shardline.lifecycle.relocation.ClusterProbe;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.relocation.SweepPlanner;
import io.shardline.lifecycle.restore.RestoreJob;
import io.shardline.lifecycle.retain.PartitionExpirer;
import io.shardline.lifecycle.retain.RetainJob;
import io.shardline.lifecycle.rewrite.BlockChanger;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.rewrite.RowCopier;
import io.shardline.lifecycle.rewrite.RowStaging;
import io.shardline.lifecycle.rewrite.SegmentSweeper;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.lifecycle.rewrite.Throttle;
import io.shardline.lifecycle.schema.SchemaChanger;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.lifecycle.verify.VerifyJob;
import io.shardline.table.archive.ArchiveReader;
import java.util.List;

/** Builds the job engine, and gives each job its collaborators. */
public final class JobWiring {
    private JobWiring() {}

    public static JobRunner runner(Site site, ArchiveReader archive, NodeRegistration registration) {
        CoordinatorIdentity identity = new CoordinatorIdentity(site);
        return new JobRunner(
                registry(site, archive, registration::requireSharedStore),
                new JobAdmission(site.coordinator(), site.shards(), site.live(), identity, new ForeignServers(site)),
                new JobHistory(site.coordinator(), site.node()),
                identity,
                site.clock(),
                site.settings().archive().workers());
    }

    public static JobRegistry registry(Site site, ArchiveReader archive, Runnable gatewayCheck) {
        Database coordinator = site.coordinator();
        ArchiveSettings settings = site.settings().archive();
        DurableSteps durable = new DurableSteps(site.faults(), site.locks());
        SchemaFollower follower = new SchemaFollower(site);
        BlockSwapper swapper = new BlockSwapper(site);
        SuccessorBuilder builder =
                new SuccessorBuilder(site, archive, new Throttle(settings.bytesPerSecond()), () -> {});
        RowStaging staging = new RowStaging(coordinator, new RowCopier(coordinator, site.shards(), archive));

        TablePreparer tables = new TablePreparer(coordinator, new Enrolment(site), follower);
        ClusterProbe probe = new ClusterProbe(coordinator, site.shards(), site.live(), gatewayCheck);
        RelocationPlanner relocations = new RelocationPlanner(
                coordinator, builder, swapper, site.settings().node().near());
        SweepPlanner sweeps = new SweepPlanner(coordinator, new SegmentSweeper(site, archive));
        HotPartitionMover mover = new HotPartitionMover(coordinator, relocations, sweeps);
        RowEraser eraser = new RowEraser(coordinator, durable, relocations, swapper, staging);
        FileFinder finder = new FileFinder(coordinator, site.store(), site.installation());
        FileRecoverer recoverer = new FileRecoverer(
                coordinator, site.shards(), site.store(), archive, site.leases(), site.locks(), new BlockChanger(site));
        SupersededFiles superseded = new SupersededFiles(coordinator, archive, settings.deleteFilesAfter());
        PartitionExpirer expirer = new PartitionExpirer(site);
        PrecreateJob precreate = new PrecreateJob(coordinator, tables, probe, new PartitionCreator(site), relocations);

        return new JobRegistry(List.of(
                precreate,
                new ArchiveJob(coordinator, site.shards(), tables, probe, relocations, sweeps, follower),
                new RetainJob(coordinator, tables, probe, relocations, sweeps, expirer, settings.deleteFilesAfter()),
                new RestoreJob(coordinator, tables, probe, relocations),
                new MoveJob(coordinator, tables, probe, mover),
                new DrainJob(coordinator, site.live(), tables, probe, mover),
                new EraseJob(coordinator, tables, probe, eraser, sweeps, new CachePurger(site)),
                new AdoptJob(coordinator, tables, new Adopter(site), durable, precreate),
                new VerifyJob(coordinator, tables, archive),
                new RecoverJob(coordinator, tables, probe, finder, recoverer, superseded),
                new AnalyzeJob(tables, new StatisticsRefresher(site)),
                new HoldJob(coordinator, tables),
                new ReleaseJob(coordinator, tables),
                new AlterJob(tables, new SchemaChanger(site), follower),
                new LeaveJob(
                        coordinator, tables, probe, relocations, sweeps, durable, site.store(), site.installation())));
    }
}
