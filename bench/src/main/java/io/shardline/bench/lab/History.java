package io.shardline.bench.lab;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A whole data set on two shards and in each peer, which several scenarios share as it goes from hot to archived. */
public final class History {
    private final Data data;
    private final BenchDeployment deployment;
    private final Timing load;
    private final Map<String, Timing> peerLoads = new LinkedHashMap<>();
    private final Map<String, Timing> hotQueries = new HashMap<>();
    private final List<Peer> peers;
    private boolean converted;

    History(Data data, BenchDeployment deployment, List<Peer> peers) throws Exception {
        this.data = data;
        this.deployment = deployment;
        this.peers = peers;
        load = deployment.load(data.hours());
        for (Peer peer : peers) {
            peerLoads.put(peer.name(), peer.load(data));
        }
    }

    public Data data() {
        return data;
    }

    public BenchDeployment deployment() {
        return deployment;
    }

    public Timing load() {
        return load;
    }

    public Map<String, Timing> peerLoads() {
        return peerLoads;
    }

    /** Timings through the root while the rows were hot, by the query's name; empty if that was not measured. */
    public Map<String, Timing> hotQueries() {
        return hotQueries;
    }

    /** Archives and compresses whatever is not yet, and waits until the servers are at rest. */
    public void finishArchiving() throws Exception {
        if (converted) {
            return;
        }
        deployment.job("archive", 0, data.hours());
        deployment.checkArchived(0, data.hours());
        for (Peer peer : peers) {
            peer.finish(data);
        }
        converted = true;
    }
}
