package io.shardline.integration;

import io.shardline.testkit.TestDatabase;

/** What the catalog holds of a live node from before the format gate. It serves no gateway and takes no work. */
public record ReleasedNode(TestDatabase coordinator) implements AutoCloseable {
    public static final String NAME = "released";

    /** Shuts the gate again, as if the node had been there all along. Call it before anything of format 2 is made. */
    public static ReleasedNode join(TestDatabase coordinator) {
        coordinator.execute("""
                DO $$ BEGIN
                    UPDATE shardline.installation SET format = 1;
                    INSERT INTO shardline.node (name, near) VALUES ('released', '{}');
                    INSERT INTO shardline.lease (resource, holder, expires_at) VALUES ('node released', 'released', 'infinity');
                END $$
                """);
        return new ReleasedNode(coordinator);
    }

    /** Lets its lease lapse. A serving node then opens the gate within a second. */
    @Override
    public void close() {
        coordinator.execute(
                "UPDATE shardline.lease SET expires_at = now() WHERE holder = 'released' AND expires_at > now()");
    }
}
