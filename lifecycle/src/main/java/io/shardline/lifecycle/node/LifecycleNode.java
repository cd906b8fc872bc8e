package io.shardline.lifecycle.node;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.cluster.PrimaryFinder;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobListener;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.job.JobRunner;
import io.shardline.lifecycle.leave.Uninstaller;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.FaultPoints;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.archive.ArchiveReader;
import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One node's handle on the assembly line: the way in for the service, the command line and the gateway. */
public final class LifecycleNode implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LifecycleNode.class);

    private final Site site;
    private final ArchiveReader archive;
    private final NodeRegistration presence;
    private final JobRunner jobs;
    private final NodeMaintenance duties;

    private LifecycleNode(Site site) {
        this.site = site;
        archive = new ArchiveReader(site.store());
        presence = new NodeRegistration(site);
        jobs = JobWiring.runner(site, archive, presence);
        duties = new NodeMaintenance(site);
        presence.renew();
        duties.startBasic(presence, jobs);
    }

    /** Connects, and creates or upgrades the catalog. */
    public static LifecycleNode open(Settings settings, Clock clock, FaultPoints faults) {
        Site site = Site.open(settings, clock, faults, Migrations::apply);
        try {
            requireShardsInUse(site.coordinator(), settings);
            new PrimaryFinder(site).refuseIfSnapshot();
            return new LifecycleNode(site);
        } catch (RuntimeException e) {
            site.close();
            throw e;
        }
    }

    public Site site() {
        return site;
    }

    public ArchiveReader archive() {
        return archive;
    }

    /** Runs a job and waits. Throws if the request is bad or this coordinator must not act; other failures are in the result. */
    public JobResult run(JobRequest request, JobProgress progress) {
        return jobs.run(request, progress);
    }

    /** The listener hears of each run that this node leads to its end. */
    public void addJobListener(JobListener listener) {
        jobs.addListener(listener);
    }

    /** Runs a job in the background, and returns the id of its {@link JobRun}. */
    public long start(JobRequest request) {
        return jobs.start(request);
    }

    /**
     * Tells the coordinator of this node's gateway, and takes up the background duties. A store that is down, read-only or
     * not mounted stops the start only if other nodes do have it, since partitions must still be made.
     */
    public void serve(int gatewayPort) {
        Optional<ShardlineException> problem = identityProblem();
        if (problem.isEmpty()) {
            presence.requireOthersShareStore();
        } else if (problem.get() instanceof CoordinatorIdentity.WrongStore && presence.othersServeArchive()) {
            throw problem.get();
        } else {
            LOG.warn("{}", problem.get().getMessage());
        }
        if (problem.filter(cause -> cause.kind() == Kind.UNAVAILABLE).isEmpty()) {
            presence.showInStore();
        }
        presence.advertise(gatewayPort);
        duties.startServing(presence, jobs);
    }

    /** Takes new tables, policies and shards, or throws and keeps the old ones. A new table gets its partitions at once. */
    public synchronized void reload(Settings settings) {
        requireShardsInUse(site.coordinator(), settings);
        List<String> known =
                site.live().tables().stream().map(TablePolicy::name).toList();
        site.shards().update(settings.shards());
        site.live().replace(settings);
        settings.tables().stream()
                .filter(table -> !known.contains(table.name()))
                .forEach(table -> start(JobRequest.of(Job.PRECREATE, "reload").with(JobOption.TABLE, table.name())));
    }

    /** Takes this node's gateway off the coordinator's list, before it drains. */
    public void withdraw() {
        presence.advertise(0);
    }

    /** Why each configured table that cannot be managed cannot be, by its configured name. Changes nothing. */
    public Map<String, ShardlineException> checkTables() {
        Map<String, ShardlineException> problems = new LinkedHashMap<>();
        for (TablePolicy policy : site.live().tables()) {
            try {
                site.coordinator().run(sql -> Enrolment.check(sql, policy));
            } catch (ShardlineException e) {
                problems.put(policy.name(), e);
            }
        }
        return problems;
    }

    /** Why no job may run, if that is so. */
    public Optional<ShardlineException> identityProblem() {
        try {
            new CoordinatorIdentity(site).require();
            return Optional.empty();
        } catch (ShardlineException e) {
            return Optional.of(e);
        }
    }

    /** Says which a restored or promoted coordinator is: the one in production, or a clone that is to be cut off. */
    public void claim(boolean original) {
        if (original) {
            new CoordinatorIdentity(site).claimOriginal();
            presence.showInStore();
            new ForeignServers(site).updateShards();
            new ForeignServers(site).updateGateway();
            duties.repairGuards();
        } else {
            new CoordinatorIdentity(site).claimClone();
        }
    }

    public void rotateGatewayPassword() {
        new ForeignServers(site).rotateGatewayPassword();
    }

    /** Only closing is left to do afterwards. */
    public void uninstall() {
        new Uninstaller(site).run();
        duties.close();
    }

    /** Stops running jobs at their next step, and hands back this node's leases. */
    @Override
    public void close() {
        jobs.close();
        duties.close();
        try (site) {
            presence.close();
        } catch (ShardlineException e) {
            LOG.info("This node's leases will lapse by themselves: {}", e.getMessage());
        }
    }

    private static void requireShardsInUse(Database coordinator, Settings settings) {
        Set<String> missing =
                new TreeSet<>(coordinator.get(Segments::bytesByShard).keySet());
        missing.remove(Segment.LOCAL);
        settings.shards().forEach(shard -> missing.remove(shard.name()));
        if (!missing.isEmpty()) {
            String shard = missing.iterator().next();
            throw Kind.BAD_INPUT.error(
                    "Shard " + shard + " holds data, but is not in the configuration",
                    "Put it back, run: shardline run drain --shard " + shard
                            + ", and take it out once the archive job has dropped its tables");
        }
    }
}
