package io.shardline.lifecycle;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.archive.ArchiveReader;
import io.shardline.lifecycle.cluster.Duties;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.Identity;
import io.shardline.lifecycle.cluster.Presence;
import io.shardline.lifecycle.cluster.Rivals;
import io.shardline.lifecycle.cluster.Uninstall;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.job.Jobs;
import io.shardline.lifecycle.job.Progress;
import io.shardline.lifecycle.jobs.Plans;
import io.shardline.lifecycle.table.Enrolment;
import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One node's handle on the assembly line: the way in for the service, the command line and the gateway. */
public final class Line implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Line.class);

    private final Site site;
    private final ArchiveReader archive;
    private final Presence presence;
    private final Jobs jobs;
    private final Duties duties;

    private Line(Site site) {
        this.site = site;
        archive = new ArchiveReader(site);
        presence = new Presence(site);
        jobs = new Jobs(site, archive, presence, Plans::of);
        duties = new Duties(site);
        presence.renew();
        duties.startBasic(presence, jobs);
    }

    /** Connects, and creates or upgrades the catalog. */
    public static Line open(Settings settings, Clock clock, Faults faults) {
        Site site = Site.open(settings, clock, faults, Migrations::apply);
        try {
            requireShardsInUse(site.coordinator(), settings);
            new Rivals(site).refuseIfSnapshot();
            return new Line(site);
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
    public JobResult run(JobRequest request, Progress progress) {
        return jobs.run(request, progress);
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
        } else if (problem.get() instanceof Identity.WrongStore && presence.othersServeArchive()) {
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

    /** Takes this node's gateway off the coordinator's list, before it drains. */
    public void withdraw() {
        presence.advertise(0);
    }

    /** Why each configured table that cannot be managed cannot be, by its configured name. Changes nothing. */
    public Map<String, ShardlineException> checkTables() {
        Map<String, ShardlineException> problems = new LinkedHashMap<>();
        for (TablePolicy policy : site.settings().tables()) {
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
            new Identity(site).require();
            return Optional.empty();
        } catch (ShardlineException e) {
            return Optional.of(e);
        }
    }

    /** Says which a restored or promoted coordinator is: the one in production, or a clone that is to be cut off. */
    public void claim(boolean original) {
        if (original) {
            new Identity(site).claimOriginal();
            presence.showInStore();
            new ForeignServers(site).updateShards();
            new ForeignServers(site).updateGateway();
            duties.repairGuards();
        } else {
            new Identity(site).claimClone();
        }
    }

    public void rotateGatewayPassword() {
        new ForeignServers(site).rotateGatewayPassword();
    }

    /** Only closing is left to do afterwards. */
    public void uninstall() {
        new Uninstall(site).run();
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
