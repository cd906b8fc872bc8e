package io.shardline.lifecycle.fork;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.lifecycle.shard.Shards;
import io.shardline.scheduler.line.Rig;
import org.junit.jupiter.api.Test;

class ProductionTest {
    @Test
    void itsServersRefuseAnyWriteOfAFork() {
        try (Rig rig = Rig.withShards(1)) {
            rig.start().stop();
            try (Production production = Production.open(rig.settings(), rig.home, rig.clock)) {
                Shards shards = production.site().shards();
                assertThat(shards.names())
                        .hasSize(2)
                        .allSatisfy(shard -> assertThatThrownBy(() ->
                                        shards.get(shard).atomically(sql -> sql.execute("CREATE TABLE public.t ()")))
                                .hasMessageContaining("read-only transaction"));
            }
        }
    }
}
