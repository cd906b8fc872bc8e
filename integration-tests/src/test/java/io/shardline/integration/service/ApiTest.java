package io.shardline.integration.service;

import static io.shardline.integration.Deployment.PAST;
import static io.shardline.integration.Deployment.READ_TOKEN;
import static io.shardline.integration.Deployment.TOKEN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.integration.Deployment.Reply;
import io.shardline.scheduler.ShardlineService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class ApiTest {
    private static Deployment line;
    private static ShardlineService service;

    @BeforeAll
    static void start(@TempDir Path folder) {
        line = new Deployment(folder);
        service = line.serve();
        line.fill(3, 100);
    }

    @AfterAll
    static void stop() {
        line.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "actuator",
                "actuator/jobs",
                "actuator/partitions",
                "actuator/prometheus",
                "actuator/overview",
                "actuator/runs/1",
                "actuator/health/store",
                "actuator/health/../jobs",
                "assets/..%2factuator/jobs",
                "actuator/health;/jobs"
            })
    void allButHealthNeedsTheToken(String path) {
        for (String token : new String[] {null, "wrong", "", TOKEN + "x"}) {
            assertThat(line.send("GET", path, token, "").status()).isIn(400, 401);
        }
    }

    @Test
    void healthShowsDetailsOnlyWithATokenAndNothingShowsASecret() {
        service.monitor().check();
        Reply open = line.send("GET", "actuator/health", null, "");
        assertThat(open.json().get("status").asString()).isEqualTo("UP");
        assertThat(open.body()).doesNotContain("partitions");
        assertThat(line.get("actuator/health").body()).contains("partitions");
        assertThat(line.get("actuator/env").status()).isEqualTo(404);
        assertThat(List.of("health", "overview", "jobs", "prometheus"))
                .allSatisfy(
                        endpoint -> assertThat(line.get("actuator/" + endpoint).body())
                                .doesNotContain(TOKEN, line.coordinator.password()));
    }

    @Test
    void lesserTokensDoOnlyTheirPart() {
        assertThat(line.send("GET", "actuator/jobs", "sending-token", "").status())
                .isEqualTo(403);
        assertThat(line.send("POST", "ingest/../actuator/jobs/archive", "sending-token", "")
                        .status())
                .isEqualTo(403);
        assertThat(line.send("POST", "ingest/api_calls", "sending-token", "").status())
                .isNotIn(401, 403);
        assertThat(line.send("POST", "ingest/api_calls", READ_TOKEN, "").status())
                .isEqualTo(403);
        assertThat(line.send("GET", "actuator/jobs", READ_TOKEN, "").status()).isEqualTo(200);
        assertThat(line.send("POST", "actuator/jobs/archive?dry-run", READ_TOKEN, "")
                        .status())
                .isEqualTo(403);
        assertThat(line.send("DELETE", "actuator/runs/1", READ_TOKEN, "").status())
                .isEqualTo(403);
        assertThat(line.send("POST", "actuator/jobs/archive", null, "").status())
                .isEqualTo(401);
    }

    @Test
    void aTokenIsRotatedInItsFile() {
        try {
            line.write("token", TOKEN + "\nnext\n");
            assertThat(List.of(TOKEN, "next"))
                    .allMatch(token ->
                            line.send("GET", "actuator/jobs", token, "").status() == 200);
            line.write("token", "next\n\n");
            assertThat(List.of(TOKEN, ""))
                    .allMatch(token ->
                            line.send("GET", "actuator/jobs", token, "").status() == 401);
        } finally {
            line.write("token", TOKEN);
        }
    }

    @Test
    void aJobIsPreviewedRunAndRecorded() {
        String firstHour = "{\"table\": \"api_calls\", \"from\": \"%s\", \"to\": \"%s\"}"
                .formatted(PAST, PAST.plus(Duration.ofHours(1)));
        assertThat(line.post("actuator/jobs/archive?dryRun=true", firstHour)
                        .json()
                        .get("steps"))
                .isNotEmpty();
        assertThat(line.get("actuator/partitions?state=archived").json().get("partitions"))
                .isEmpty();

        Reply started = line.post("actuator/jobs/archive", firstHour);
        assertThat(started.status()).isEqualTo(202);
        JsonNode run = line.awaitRun(started.json().get("runId").asLong());
        assertThat(run.get("state").asString()).as(run.toString()).isEqualTo("done");
        assertThat(run.get("requestedBy").asString()).contains("127.0.0.1");
        assertThat(line.get("actuator/partitions?table=api_calls&state=archived")
                        .json()
                        .get("partitions"))
                .singleElement()
                .satisfies(partition -> {
                    assertThat(partition.get("rangeStart").asString()).isEqualTo(PAST.toString());
                    assertThat(partition.get("rowCount").asLong()).isEqualTo(100);
                });
        assertThat(line.send("DELETE", "actuator/runs/" + run.get("id"), TOKEN, "")
                        .status())
                .isEqualTo(409);
        assertThat(line.post("actuator/jobs/verify?wait", "").json().get("failures"))
                .isEmpty();
    }

    @Test
    void aRunIsCancelled() throws Exception {
        String otherDay = "?from=2020-01-01&to=2020-01-01T01:00";
        line.post("actuator/jobs/precreate" + otherDay + "&wait", "");
        try (Connection reader = line.coordinator.connect()) {
            reader.setAutoCommit(false);
            reader.createStatement().execute("SELECT count(*) FROM api_calls");
            long id = line.post("actuator/jobs/archive" + otherDay, "")
                    .json()
                    .get("runId")
                    .asLong();
            assertThat(line.send("DELETE", "actuator/runs/" + id, TOKEN, "").status())
                    .isEqualTo(202);
            assertThat(line.awaitRun(id).get("state").asString()).isEqualTo("cancelled");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            archvie             |                               | The jobs are
            archive             | {"dry-rnu": true}             | no option named dry-rnu
            archive?dry-run=yes |                               | true or false
            archive             | {"table": null}               | must be a string
            archive             | {"to": "a", "to": "b"}        | not JSON
            archive             | dry-run=true                  | not JSON
            archive             | [1]                           | no JSON object
            archive?from=1/2/26 |                               | 2026-01-31
            archive?table=nope  |                               | not among the configured tables
            restore             |                               | needs --from
            """)
    void aBadRequestRunsNothing(String path, String body, String message) {
        String runs = "SELECT count(*) FROM shardline.job_run WHERE requested_by <> 'schedule'";
        long before = line.coordinator.number(runs);
        Reply reply = line.post("actuator/jobs/" + path, body == null ? "" : body);
        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.json().get("error").asString()).contains(message);
        assertThat(line.coordinator.number(runs)).isEqualTo(before);
    }

    @Test
    void theCrontabIsReloadedAndABadOneKeepsTheOldSchedule() {
        String scheduled = "SELECT count(*) FROM shardline.job_run WHERE job = 'retain' AND requested_by = 'schedule'";
        line.post("actuator/jobs/retain/pause", "");
        line.write("shardline.cron", "* * * * * ? retain api_calls");
        JsonNode first =
                await().until(() -> line.get("actuator/jobs").json().at("/schedule/0/next"), JsonNode::isString);

        line.write("shardline.cron", "* * * retain");
        await().untilAsserted(() -> {
            service.monitor().check();
            assertThat(line.get("actuator/health/crontab").body()).contains("DEGRADED", "shardline.cron:1");
        });
        await().until(() ->
                !line.get("actuator/jobs").json().at("/schedule/0/next").equals(first));
        assertThat(line.coordinator.number(scheduled)).as("runs while paused").isZero();
        line.post("actuator/jobs/retain/resume", "");
        await().until(() -> line.coordinator.number(scheduled) > 0);

        line.write("shardline.cron", "# nothing");
        await().until(() -> line.get("actuator/jobs").json().get("schedule").isEmpty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"config/alerts.yaml", "config/grafana.json"})
    void shippedQueriesUseMetricsThatExist(String file) throws IOException {
        List<String> used = Pattern.compile("\\b(shardline|jvm)_\\w+(\\{check=\"\\w+\"})?")
                .matcher(Files.readString(Deployment.ROOT.resolve(file)))
                .results()
                .map(MatchResult::group)
                .toList();
        assertThat(used).isNotEmpty();
        await().untilAsserted(
                        () -> assertThat(line.get("actuator/prometheus").body()).contains(used));
    }
}
