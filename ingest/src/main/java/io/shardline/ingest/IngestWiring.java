package io.shardline.ingest;

import io.shardline.ingest.format.RowLimit;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.node.LifecycleNode;

/** Builds the two ways in from a node's parts. {@code maxLine} is the length of the longest row that they take. */
public final class IngestWiring {
    private IngestWiring() {}

    public static Ingester ingester(LifecycleNode node, int maxLine) {
        Receipts receipts = new Receipts(node.shards(), node.clock());
        return new Ingester(
                targets(node), receipts, node.coordinator(), node.shards(), node.faults(), new RowLimit(maxLine));
    }

    public static FileLoader loader(
            LifecycleNode node, int maxLine, IngestOptions options, FileLoader.Listener listener) {
        return new FileLoader(
                ingester(node, maxLine),
                targets(node),
                new MissingPartitionFinder(node.coordinator(), node.shards(), node.clock(), new RowLimit(maxLine)),
                request -> node.run(request, JobProgress.NONE),
                options,
                listener);
    }

    private static IngestTargetFinder targets(LifecycleNode node) {
        return new IngestTargetFinder(node.coordinator(), node.live(), node.enrolment(), node.follower());
    }
}
