package io.shardline.integration.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.support.ShardlineException;
import io.shardline.testkit.Twin;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** A managed table with a column of each common type, and its twin. Options are written as in a URL. */
abstract class WideTableCase {
    static Rig rig;
    static Twin twin;

    @BeforeAll
    static void start() {
        rig = Rig.withShards(1);
        rig.db.execute("""
                CREATE TABLE t (ts timestamptz NOT NULL, id int, count bigint, amount numeric, ratio float8, ok boolean,
                                note text, day date, local timestamp, clock time, span interval, uid uuid, bytes bytea,
                                doc jsonb, tags text[], numbers int[], docs jsonb[], price money) PARTITION BY RANGE (ts)""");
        rig.manage("public.t");
        twin = Twin.create(rig.db, "t", "twin");
        rig.start().backfill(Rig.DAY, Rig.hour(4));
    }

    @AfterAll
    static void stop() {
        rig.close();
    }

    @BeforeEach
    void empty() {
        rig.db.execute("TRUNCATE twin; DELETE FROM t");
    }

    static void load(String body, String options) {
        load(body.getBytes(UTF_8), options);
    }

    static void load(byte[] body, String options) {
        Map<String, String> parsed = new HashMap<>();
        for (String option : options.isEmpty() ? new String[0] : options.split("&", -1)) {
            String[] parts = option.split("=", 2);
            parsed.put(parts[0], parts.length == 1 ? "" : parts[1]);
        }
        IngestCase.send(rig, "t", body, parsed);
    }

    static void assertRefused(String body, String options, String... parts) {
        assertRefused(body.getBytes(UTF_8), options, parts);
    }

    static void assertRefused(byte[] body, String options, String... parts) {
        assertThatThrownBy(() -> load(body, options))
                .isInstanceOfSatisfying(
                        ShardlineException.class,
                        e -> assertThat(e.kind()).as(e.getMessage()).isEqualTo(ShardlineException.Kind.BAD_INPUT))
                .hasMessageContainingAll(parts);
        assertThat(rig.db.number("SELECT count(*) FROM t")).isZero();
    }
}
