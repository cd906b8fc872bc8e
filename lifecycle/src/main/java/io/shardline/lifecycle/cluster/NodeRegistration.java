package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's entry in the catalog and, while it serves, in the store. */
public final class NodeRegistration implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NodeRegistration.class);
    private static final Duration READERS_PATIENCE = Duration.ofSeconds(5);

    private final Site site;
    private @Nullable Lease lease;
    private int gatewayPort;
    private @Nullable Long storeEpoch = 0L;

    public NodeRegistration(Site site) {
        this.site = site;
    }

    /** Renews our leases, and enters the node again if it was away for longer than they last. */
    public void renew() {
        site.leases().renew();
        synchronized (this) {
            if (lease == null || !lease.seemsHeld()) {
                lease = site.leases().take(NodeRow.leaseOf(site.node())).orElse(null);
                publish(storeEpoch);
            }
        }
    }

    /** Lists this node's gateway; port 0 takes it off the list. */
    public synchronized void advertise(int port) {
        gatewayPort = port;
        publish(storeEpoch);
        new ForeignServers(site).updateGateway();
    }

    /**
     * Leaves the file by which other nodes see that they share our store. A node that cannot or must not write there
     * tells them the epoch that it reads instead.
     */
    public void showInStore() {
        Long told = hasFileInStore()
                ? null
                : new CoordinatorIdentity(site).witness().orElse(NodeRow.NO_STORE);
        synchronized (this) {
            // Without a store, whether we are listed depends on the other nodes too.
            if (Objects.equals(told, NodeRow.NO_STORE) || !Objects.equals(told, storeEpoch)) {
                publish(told);
                storeEpoch = told;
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
        if (site.store().read(fileOf(site.node())).isPresent()) {
            return true;
        }
        try {
            new CoordinatorIdentity(site).require();
            site.store().write(fileOf(site.node()), "");
            return true;
        } catch (ShardlineException e) {
            LOG.debug("This node only reads the store", e);
            return false;
        }
    }

    /** Throws unless some gateway is up, and all of them see the files that this node writes. */
    public void requireSharedStore() {
        if (gateways().isEmpty()) {
            throw Kind.UNAVAILABLE.error(
                    "No gateway is running, so archived rows could not be read", "Start shardline serve first");
        }
        requireOthersShareStore();
        if (gateways().stream().anyMatch(node -> node.storeEpoch() != null)) {
            requireReadersSeeNewEpoch();
        }
    }

    /** Those that have a file in their store. */
    public void requireOthersShareStore() {
        for (String node : writers()) {
            // Asked again, since a node that has just left took its file along.
            if (site.store().read(fileOf(node)).isEmpty() && writers().contains(node)) {
                throw doesNotShare(node);
            }
        }
    }

    /** Whether the archive is served without this node. */
    public boolean othersServeArchive() {
        return gateways().stream().anyMatch(node -> !node.name().equals(site.node()) && node.servesArchive());
    }

    /** Whether these are all the nodes that have a file in the store. */
    boolean areAllInStore(List<String> nodes) {
        return nodes.stream()
                .map(this::fileOf)
                .toList()
                .containsAll(site.store().use(store -> store.list(fileOf(""))));
    }

    private void requireReadersSeeNewEpoch() {
        CoordinatorIdentity identity = new CoordinatorIdentity(site);
        identity.advance();
        long epoch = identity.updateWitness();
        long deadline = System.nanoTime() + READERS_PATIENCE.toNanos();
        for (NodeRow reader : gateways()) {
            while (gateways().stream().anyMatch(node -> node.name().equals(reader.name()) && lags(node, epoch))) {
                if (System.nanoTime() > deadline) {
                    throw doesNotShare(reader.name());
                }
                TableLocks.backOff(2);
            }
        }
    }

    private static boolean lags(NodeRow node, long epoch) {
        Long read = node.storeEpoch();
        return read != null && read < epoch;
    }

    private ShardlineException doesNotShare(String node) {
        return new CoordinatorIdentity.WrongStore(
                "Node " + node + " does not share the store " + site.store().describe() + " with this one");
    }

    private List<String> writers() {
        return gateways().stream()
                .filter(node -> node.storeEpoch() == null)
                .map(NodeRow::name)
                .toList();
    }

    private List<NodeRow> gateways() {
        return site.coordinator().get(NodeRow::live).stream()
                .filter(node -> node.gatewayHost() != null)
                .toList();
    }

    /** Forgets nodes and leases that lapsed a while ago. */
    public void forgetDead() {
        site.coordinator()
                .get(sql -> sql.texts("""
                WITH lapsed AS (DELETE FROM shardline.lease WHERE expires_at < now() - interval '10 minutes')
                DELETE FROM shardline.node n WHERE NOT EXISTS (SELECT FROM shardline.lease WHERE resource = 'node ' || n.name) RETURNING name
                """))
                .forEach(name -> site.store().delete(fileOf(name)));
    }

    /** A node whose store is not mounted is listed only while no other has one, so that late rows are still taken. */
    private void publish(@Nullable Long epoch) {
        boolean listed = gatewayPort != 0 && !(Objects.equals(epoch, NodeRow.NO_STORE) && othersServeArchive());
        site.coordinator()
                .run(sql -> sql.execute(
                        """
                INSERT INTO shardline.node (name, gateway_host, gateway_port, near, store_epoch) VALUES (?, ?, ?, ?, ?::bigint)
                ON CONFLICT (name) DO UPDATE
                SET gateway_host = excluded.gateway_host, gateway_port = excluded.gateway_port, store_epoch = excluded.store_epoch
                """,
                        site.node(),
                        listed ? site.settings().gateway().advertisedHost() : null,
                        gatewayPort,
                        site.settings().node().near().toArray(String[]::new),
                        epoch));
    }

    private String fileOf(String node) {
        return site.installation() + "/nodes/" + node.replaceAll("[^\\w-]", "_");
    }

    @Override
    public synchronized void close() {
        try {
            site.coordinator()
                    .run(sql -> sql.execute(
                            "DELETE FROM shardline.lease WHERE holder = ?; DELETE FROM shardline.node WHERE name = ?",
                            site.node(),
                            site.node()));
        } finally {
            site.store().delete(fileOf(site.node()));
        }
    }
}
