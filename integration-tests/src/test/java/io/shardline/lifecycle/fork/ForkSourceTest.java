package io.shardline.lifecycle.fork;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.config.Settings;
import io.shardline.table.shard.Shards;
import io.shardline.testkit.TestDatabase;
import org.junit.jupiter.api.Test;

class ForkSourceTest {
    @Test
    void itsServersRefuseAnyWriteOfAFork() {
        try (Rig rig = Rig.withShards(1)) {
            rig.start().stop();
            try (ForkSource production = ForkSource.open(rig.settings(), rig.home)) {
                Shards shards = production.shards();
                assertThat(shards.names())
                        .hasSize(2)
                        .allSatisfy(shard -> assertThatThrownBy(() ->
                                        shards.get(shard).atomically(sql -> sql.execute("CREATE TABLE public.t ()")))
                                .hasMessageContaining("read-only transaction"));
            }
        }
    }

    @Test
    void itDoesNotReadAShardAtAnAddressThatProductionHasLeft() {
        try (Rig rig = Rig.withShards(2)) {
            TestDatabase promoted = rig.shards.remove("s2");
            Settings stale = rig.start().settings();
            rig.shards.put("s1", promoted);
            rig.lifecycle().reload(rig.settings());
            try (ForkSource production = ForkSource.open(stale, rig.home)) {
                String database = production.shards().get("s1").get(sql -> sql.text("SELECT current_database()"));
                assertThat(database).isEqualTo(promoted.name());
            }
        }
    }
}
