package io.shardline.lifecycle.cluster;

import io.shardline.archiver.store.Store;
import io.shardline.catalog.NodeRow;
import io.shardline.lifecycle.Site;
import java.util.List;

/** Gets files that have left the store out of every node's read cache. */
public record CachePurger(Site site) {
    /** Asks all nodes to do so, and returns the request's number. */
    public long requestPurge() {
        return site.coordinator()
                .get(sql -> sql.number(
                        "UPDATE shardline.installation SET purge_epoch = purge_epoch + 1 RETURNING purge_epoch"));
    }

    /** The serving nodes that have not answered that request yet. */
    public List<String> lagging(long request) {
        return site.coordinator().get(NodeRow::live).stream()
                .filter(node -> node.gatewayHost() != null && node.purgeEpoch() < request)
                .map(NodeRow::name)
                .toList();
    }

    public void purgeIfAsked() {
        site.coordinator()
                .run(sql -> sql.first(
                                "SELECT i.purge_epoch FROM shardline.installation i, shardline.node n WHERE n.name = ? AND n.purge_epoch < i.purge_epoch",
                                row -> row.number("purge_epoch"),
                                site.node())
                        .ifPresent(request -> {
                            sql.texts("SELECT unnest(?::text[]) EXCEPT SELECT name FROM shardline.segment", (Object)
                                            site.store().use(Store::cached).toArray(String[]::new))
                                    .forEach(key -> site.store().use(store -> {
                                        store.evict(key);
                                        return true;
                                    }));
                            sql.execute(
                                    "UPDATE shardline.node SET purge_epoch = ? WHERE name = ?", request, site.node());
                        }));
    }
}
