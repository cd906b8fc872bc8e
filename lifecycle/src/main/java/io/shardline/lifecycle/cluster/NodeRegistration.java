package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Leases;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.sql.Database;
import io.shardline.support.RetryPolicy;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.archive.ArchiveStore;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's entry in the catalog and, while it serves, in the store. */
public final class NodeRegistration implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NodeRegistration.class);
    private static final RetryPolicy READERS_PATIENCE =
            RetryPolicy.within(Duration.ofSeconds(5)).every(Duration.ofMillis(80));

    private final Self self;
    private final Database coordinator;
    private final ArchiveStore store;
    private final Leases leases;
    private final CoordinatorIdentity identity;
    private final ForeignServers servers;

    private @Nullable Lease lease;
    private int gatewayPort;
    private @Nullable Long storeEpoch = 0L;

    /** What other nodes are told about this one. */
    public record Self(String name, String gatewayHost, List<String> near) {}

    public NodeRegistration(
            Self self,
            Database coordinator,
            ArchiveStore store,
            Leases leases,
            CoordinatorIdentity identity,
            ForeignServers servers) {
        this.self = self;
        this.coordinator = coordinator;
        this.store = store;
        this.leases = leases;
        this.identity = identity;
        this.servers = servers;
    }

    String name() {
        return self.name();
    }

    /** Renews our leases, and enters the node again if it was away for longer than they last. */
    public void renew() {
        leases.renew();
        synchronized (this) {
            if (lease == null || !lease.seemsHeld()) {
                lease = leases.take(NodeRow.leaseOf(self.name())).orElse(null);
                publish(storeEpoch);
            }
        }
    }

    /** Lists this node's gateway; port 0 takes it off the list. */
    public synchronized void advertise(int port) {
        gatewayPort = port;
        publish(storeEpoch);
        servers.updateGateway();
    }

    /**
     * Leaves the file by which other nodes see that they share our store. A node that cannot or must not write there
     * tells them the epoch that it reads instead.
     */
    public void showInStore() {
        Long told = hasFileInStore() ? null : identity.witness().orElse(NodeRow.NO_STORE);
        synchronized (this) {
            // Without a store, whether we are listed depends on the other nodes too.
            if (Objects.equals(told, NodeRow.NO_STORE) || !Objects.equals(told, storeEpoch)) {
                publish(told);
                storeEpoch = told;
                if (gatewayPort != 0) {
                    servers.updateGateway();
                }
            }
        }
    }

    synchronized void publishAgain() {
        publish(storeEpoch);
    }

    public synchronized boolean writesToStore() {
        return storeEpoch == null;
    }

    private boolean hasFileInStore() {
        if (store.read(fileOf(self.name())).isPresent()) {
            return true;
        }
        try {
            identity.require();
            store.write(fileOf(self.name()), "");
            return true;
        } catch (ShardlineException e) {
            LOG.debug("This node only reads the store", e);
            return false;
        }
    }

    /** Throws unless some gateway is up, and all of them see the files that this node writes. */
    public void requireSharedStore() {
        List<NodeRow> gateways = gateways();
        if (gateways.isEmpty()) {
            throw Kind.UNAVAILABLE.error(
                    "No gateway is running, so archived rows could not be read", "Start shardline serve first");
        }
        requireOthersShareStore();
        if (gateways.stream().anyMatch(node -> node.storeEpoch() != null)) {
            requireReadersSeeNewEpoch();
        }
    }

    /** Throws unless our store holds the file of every gateway that has written one. */
    public void requireOthersShareStore() {
        for (String node : writers()) {
            // Asked again, since a node that has just left took its file along.
            if (store.read(fileOf(node)).isEmpty() && writers().contains(node)) {
                throw doesNotShare(node);
            }
        }
    }

    /** Whether the archive is served without this node. */
    public boolean othersServeArchive() {
        return gateways().stream().anyMatch(node -> !node.name().equals(self.name()) && node.servesArchive());
    }

    /** Whether these are all the nodes that have a file in the store. */
    boolean areAllInStore(List<String> nodes) {
        return nodes.stream().map(this::fileOf).toList().containsAll(store.use(files -> files.list(fileOf(""))));
    }

    private void requireReadersSeeNewEpoch() {
        identity.advance();
        long epoch = identity.updateWitness();
        for (NodeRow reader : gateways()) {
            if (!READERS_PATIENCE.await(() ->
                    gateways().stream().noneMatch(node -> node.name().equals(reader.name()) && lags(node, epoch)))) {
                throw doesNotShare(reader.name());
            }
        }
    }

    private static boolean lags(NodeRow node, long epoch) {
        Long read = node.storeEpoch();
        return read != null && read < epoch;
    }

    private ShardlineException doesNotShare(String node) {
        return new CoordinatorIdentity.WrongStore(
                "Node " + node + " does not share the store " + store.describe() + " with this one");
    }

    private List<String> writers() {
        return gateways().stream()
                .filter(node -> node.storeEpoch() == null)
                .map(NodeRow::name)
                .toList();
    }

    private List<NodeRow> gateways() {
        return coordinator.get(NodeRow::live).stream()
                .filter(node -> node.gatewayHost() != null)
                .toList();
    }

    /** Forgets nodes and leases that lapsed a while ago. */
    public void forgetDead() {
        coordinator.get(NodeRow::removeDead).forEach(name -> store.delete(fileOf(name)));
    }

    /** A node whose store is not mounted is listed only while no other has one, so that late rows are still taken. */
    private void publish(@Nullable Long epoch) {
        boolean listed = gatewayPort != 0 && !(Objects.equals(epoch, NodeRow.NO_STORE) && othersServeArchive());
        coordinator.run(sql ->
                NodeRow.save(sql, self.name(), listed ? self.gatewayHost() : null, gatewayPort, self.near(), epoch));
    }

    private String fileOf(String node) {
        return identity.installation() + "/nodes/" + node.replaceAll("[^\\w-]", "_");
    }

    @Override
    public synchronized void close() {
        try {
            coordinator.run(sql -> NodeRow.remove(sql, self.name()));
        } finally {
            store.delete(fileOf(self.name()));
        }
    }
}
