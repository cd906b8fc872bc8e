package io.shardline.integration.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.scheduler.ShardlineService;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConfigWatchTest {
    private Deployment deployment;
    private ShardlineService service;

    @Test
    void aRunningNodeFollowsItsFile(@TempDir Path folder) throws IOException {
        try (Deployment started = new Deployment(folder)) {
            deployment = started;
            service = deployment.serve();
            deployment.coordinator.execute("CREATE TABLE clicks (at timestamptz NOT NULL) PARTITION BY RANGE (at)");
            deployment.configure("tables:\n", "tables:\n    - {name: clicks, precreate: 2h, retain: 400}\n");
            expect("actuator/health", "/components/configuration", "DEGRADED", "shardline.yaml:10: retain cannot be");
            assertThat(deployment.get("actuator/overview").json().at("/status/tables"))
                    .hasSize(1);

            deployment.configure("retain: 400", "retain: 400d");
            deployment.write("shardline.cron", "@hourly precreate clicks");
            expect("actuator/health", "/components/configuration", "UP");
            expect("actuator/jobs", "/schedule", "clicks");
            expect("actuator/overview", "/status/tables", "public.clicks");
            await().atMost(Duration.ofSeconds(30))
                    .untilAsserted(() -> assertThat(deployment
                                    .post("ingest/clicks", "{\"at\": \"" + deployment.clock.instant() + "\"}")
                                    .status())
                            .isEqualTo(200));
            assertThat(deployment.coordinator.value("SELECT count(*) FROM clicks"))
                    .isEqualTo("1");

            deployment.configure("drop-source-after: 0s", "drop-source-after: 0s, workers: 5");
            expect("actuator/health", "/components/configuration", "DEGRADED", "shardline.archive.workers", "Restart");
            deployment.configure(", workers: 5", "");
            expect("actuator/health", "/components/configuration", "UP");
        }
    }

    private void expect(String path, String pointer, String... parts) {
        await().atMost(Duration.ofSeconds(30)).untilAsserted(() -> {
            service.monitor().check();
            assertThat(deployment.get(path).json().at(pointer).toString()).contains(parts);
        });
    }
}
