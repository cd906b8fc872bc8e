package io.shardline.lifecycle.fork;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.table.shard.Shards;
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
}
