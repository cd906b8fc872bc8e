package io.shardline.lifecycle.node;

import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.job.JobRunner;
import io.shardline.table.archive.ArchiveReader;

/** Builds the job engine and gives each job its collaborators. */
public final class JobWiring {
    private JobWiring() {}

    public static JobRunner runner(Site site, ArchiveReader archive, NodeRegistration registration) {
        return new JobRunner(site, archive, registration, JobPlanners::of);
    }
}
