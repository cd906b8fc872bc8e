package io.shardline.scheduler;

import io.shardline.gateway.Gateway;
import io.shardline.lifecycle.cluster.ShardConnectionLimiter;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.handover.Handover;
import io.shardline.support.FaultPoints;
import io.shardline.support.Resources;
import java.time.Clock;

/** A member of the cluster that serves the archive and helps with jobs. It has no schedule and no HTTP. */
public final class GatewayNode implements AutoCloseable {
    private final Resources resources = new Resources();
    private final LifecycleNode lifecycle;
    private final Gateway gateway;

    private GatewayNode(Settings settings, Clock clock, FaultPoints faults, Handover handover) {
        try {
            lifecycle = resources.add(LifecycleNode.open(settings, clock, faults));
            gateway = resources.add(Gateway.start(lifecycle, settings.gateway(), handover.runFolder()));
            lifecycle.whenOutdated(gateway::close);
            lifecycle.foreignServers().declareTls();
            lifecycle.serve(gateway.port());
            resources.add(lifecycle::withdraw);
            resources.add(
                    new ShardConnectionLimiter(lifecycle.coordinator(), lifecycle.shards(), lifecycle.live()).start());
        } catch (RuntimeException e) {
            resources.close();
            throw e;
        }
    }

    public static GatewayNode start(Settings settings, Clock clock, FaultPoints faults) {
        return start(settings, clock, faults, Handover.NONE);
    }

    public static GatewayNode start(Settings settings, Clock clock, FaultPoints faults, Handover handover) {
        return new GatewayNode(settings, clock, faults, handover);
    }

    public LifecycleNode lifecycle() {
        return lifecycle;
    }

    public Gateway gateway() {
        return gateway;
    }

    /** Leaves the coordinator's list of gateways, lets open cursors finish, and hands back its leases. */
    @Override
    public void close() {
        resources.close();
    }
}
