package io.shardline.integration.service;

import static io.shardline.integration.Deployment.READ_TOKEN;
import static io.shardline.integration.Deployment.TOKEN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.testkit.Ports;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

class SpringPropertiesTest {
    private Deployment deployment;

    @BeforeEach
    void start(@TempDir Path folder) {
        deployment = new Deployment(folder);
    }

    @AfterEach
    void stop() {
        deployment.close();
    }

    @Test
    void aManagementPortIsOnLoopbackAndGuardedLikeTheMainOne() {
        int port = Ports.free();
        deployment
                .serve(Map.of(
                        "MANAGEMENT_SERVER_PORT", Integer.toString(port),
                        "MANAGEMENT_SERVER_BASEPATH", "/ops",
                        "MANAGEMENT_ENDPOINTS_WEB_BASEPATH", "/",
                        "SPRING_APPLICATION_JSON", "{\"management.endpoints.web.exposure.include\": \"*\"}"))
                .monitor()
                .check();
        assertDashboardAndApiWork();
        assertThat(status("env", null)).isEqualTo(401);

        deployment.url = "http://127.0.0.1:" + port + "/ops/";
        assertOnlyHealthIsOpen("");
        assertThat(status("", null)).as("the list of endpoints").isEqualTo(401);
        assertThat(deployment.get("threaddump").body()).contains("http-nio-127.0.0.1-" + port + "-Acceptor");
    }

    @Test
    void otherPathsAreGuardedToo() throws IOException {
        deployment.configure("server: {port: 0}", """
                server: {port: 0, servlet.context-path: /line, forward-headers-strategy: framework}
                management.endpoints.web: {base-path: "${BASE:-/manage}", exposure.include: "*"}
                """);
        deployment.serve().monitor().check();
        assertThat(deployment.url).endsWith("/line/");
        assertDashboardAndApiWork();
        assertOnlyHealthIsOpen("manage/");
        assertThat(status(request("manage/env", READ_TOKEN).header("X-Forwarded-Prefix", "/line/manage/metrics")))
                .isEqualTo(403);
    }

    @Test
    void aServletPathStopsTheStart() {
        assertThatThrownBy(() -> deployment.serve(Map.of("SPRING_MVC_SERVLET_PATH", "/x")))
                .hasMessageContaining("server.servlet.context-path");
    }

    @Test
    void infoMetricsAndLoggersAreThereByDefault() {
        deployment.serve();
        assertThat(deployment.get("actuator/env").status()).isEqualTo(404);
        assertThat(deployment.get("actuator/info").body()).contains("java");
        deployment.post("actuator/jobs/precreate?wait", "");
        await().untilAsserted(
                        () -> assertThat(deployment.get("actuator/prometheus").body())
                                .contains(
                                        "shardline_job_seconds_count{name=\"precreate\",outcome=\"done\"}",
                                        "hikaricp_connections_acquire_seconds_count{pool=\"the coordinator\"}"));
        assertThat(status("actuator/metrics/shardline.job", READ_TOKEN)).isEqualTo(200);

        assertThat(turnOnDebug(READ_TOKEN)).isEqualTo(403);
        assertThat(LoggerFactory.getLogger("example").isDebugEnabled()).isFalse();
        assertThat(turnOnDebug(TOKEN)).isEqualTo(204);
        assertThat(LoggerFactory.getLogger("example").isDebugEnabled()).isTrue();
    }

    private void assertDashboardAndApiWork() {
        assertThat(List.of("", "assets/page.js")).allMatch(path -> status(path, null) == 200);
        assertThat(List.of("actuator/jobs", "actuator/overview", "actuator/partitions"))
                .allMatch(path -> status(path, null) == 401 && status(path, READ_TOKEN) == 200);
        assertThat(deployment.post("actuator/jobs/precreate?wait", "").status()).isEqualTo(200);
    }

    private void assertOnlyHealthIsOpen(String base) {
        assertThat(status(base + "health/liveness", null)).isEqualTo(200);
        assertThat(deployment.send("GET", base + "health", null, "").body())
                .contains("status")
                .doesNotContain("partitions", "token");
        assertThat(List.of("info", "metrics", "loggers", "prometheus"))
                .allMatch(path -> status(base + path, null) == 401 && status(base + path, READ_TOKEN) == 200);
        assertThat(List.of("env", "configprops", "heapdump", "threaddump", "%65nv", "env;x", "metrics/../env"))
                .allMatch(path -> status(base + path, null) == 401 && status(base + path, READ_TOKEN) == 403);
        assertThat(deployment.get(base + "env").body())
                .contains("propertySources")
                .doesNotContain(READ_TOKEN);
    }

    private int turnOnDebug(String token) {
        return status(request("actuator/loggers/example", token)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString("{\"configuredLevel\": \"debug\"}")));
    }

    private HttpRequest.Builder request(String path, String token) {
        return HttpRequest.newBuilder(URI.create(deployment.url + path)).header("Authorization", "Bearer " + token);
    }

    private int status(HttpRequest.Builder request) {
        return deployment
                .http
                .sendAsync(request.build(), HttpResponse.BodyHandlers.discarding())
                .join()
                .statusCode();
    }

    private int status(String path, String token) {
        return deployment.send("GET", path, token, "").status();
    }
}
