package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.lifecycle.Site;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** This node's entry in the catalog and, while it serves, in the store. */
public final class Presence implements AutoCloseable {
    private final Site site;
    private @Nullable Lease lease;
    private int gatewayPort;

    public Presence(Site site) {
        this.site = site;
    }

    /** Renews our leases, and enters the node again if it was away for longer than they last. */
    public void renew() {
        site.leases().renew();
        synchronized (this) {
            if (lease == null || !lease.seemsHeld()) {
                lease = site.leases().take(NodeRow.leaseOf(site.node())).orElse(null);
                publish();
            }
        }
    }

    /** Lists this node's gateway; port 0 takes it off the list. */
    public synchronized void advertise(int port) {
        gatewayPort = port;
        publish();
        new ForeignServers(site).updateGateway();
    }

    /** Leaves the file by which other nodes see that they share our store. */
    public void showInStore() {
        if (site.readFromStore(fileOf(site.node())).isEmpty()) {
            site.writeToStore(fileOf(site.node()), "");
        }
    }

    /** Throws unless some gateway is up, and all of them see the files that this node writes. */
    public void requireSharedStore() {
        if (gateways().isEmpty()) {
            throw Kind.UNAVAILABLE.error(
                    "No gateway is running, so archived rows could not be read", "Start shardline serve first");
        }
        requireOthersShareStore();
    }

    public void requireOthersShareStore() {
        for (String node : gateways()) {
            // Asked again, since a node that has just left took its file along.
            if (site.readFromStore(fileOf(node)).isEmpty() && gateways().contains(node)) {
                throw new Identity.WrongStore("Node " + node + " does not share the store "
                        + site.store().describe() + " with this one");
            }
        }
    }

    private List<String> gateways() {
        return site.coordinator().get(NodeRow::live).stream()
                .filter(node -> node.gatewayHost() != null)
                .map(NodeRow::name)
                .toList();
    }

    /** Forgets nodes and leases that lapsed a while ago. */
    public void forgetDead() {
        site.coordinator().get(sql -> sql.texts("""
                WITH lapsed AS (DELETE FROM shardline.lease WHERE expires_at < now() - interval '10 minutes')
                DELETE FROM shardline.node n WHERE NOT EXISTS (SELECT FROM shardline.lease WHERE resource = 'node ' || n.name) RETURNING name
                """)).forEach(name -> site.deleteFromStore(fileOf(name)));
    }

    private void publish() {
        site.coordinator()
                .run(sql -> sql.execute(
                        """
                INSERT INTO shardline.node (name, gateway_host, gateway_port, near) VALUES (?, ?, ?, ?)
                ON CONFLICT (name) DO UPDATE SET gateway_host = excluded.gateway_host, gateway_port = excluded.gateway_port
                """,
                        site.node(),
                        gatewayPort == 0 ? null : site.settings().gateway().advertisedHost(),
                        gatewayPort,
                        site.settings().node().near().toArray(String[]::new)));
    }

    private String fileOf(String node) {
        return site.installation() + "/nodes/" + node.replaceAll("[^\\w-]", "_");
    }

    @Override
    public synchronized void close() {
        site.coordinator()
                .run(sql -> sql.execute(
                        "DELETE FROM shardline.lease WHERE holder = ?; DELETE FROM shardline.node WHERE name = ?",
                        site.node(),
                        site.node()));
        site.deleteFromStore(fileOf(site.node()));
    }
}
