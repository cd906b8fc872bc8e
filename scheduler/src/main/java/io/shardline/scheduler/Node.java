package io.shardline.scheduler;

import io.shardline.gateway.Gateway;
import io.shardline.lifecycle.Faults;
import io.shardline.lifecycle.Line;
import io.shardline.lifecycle.Resources;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.ShardRoom;
import io.shardline.lifecycle.config.Settings;
import java.time.Clock;

/** A member of the cluster that serves the archive and helps with jobs. It has no schedule and no HTTP. */
public final class Node implements AutoCloseable {
    private final Resources resources = new Resources();
    private final Line line;
    private final Gateway gateway;

    private Node(Settings settings, Clock clock, Faults faults) {
        try {
            line = resources.add(Line.open(settings, clock, faults));
            gateway = resources.add(Gateway.start(line, settings.gateway()));
            new ForeignServers(line.site()).declareTls();
            line.serve(gateway.port());
            resources.add(line::withdraw);
            resources.add(ShardRoom.watch(line.site()));
        } catch (RuntimeException e) {
            resources.close();
            throw e;
        }
    }

    public static Node start(Settings settings, Clock clock, Faults faults) {
        return new Node(settings, clock, faults);
    }

    public Line line() {
        return line;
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
