package io.shardline.integration.reload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.support.Resources;
import io.shardline.testkit.Answer;
import io.shardline.testkit.Ports;
import io.shardline.testkit.PostgresServer;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The only node of a host, run from the packaged jar by the commands of the shipped systemd unit. */
@EnabledOnOs(OS.LINUX)
class ReloadIT {
    private static final Resources RESOURCES = new Resources();
    private static final int GATEWAY_PORT = Ports.free();
    private static final int HTTP_PORT = Ports.free();
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private static ShippedUnit unit;
    private static Deployment deployment;

    @BeforeAll
    static void startAndArchive(@TempDir Path root) throws IOException {
        unit = new ShippedUnit(root);
        deployment = RESOURCES.add(new Deployment(
                unit.configFolder(), RESOURCES.add(PostgresServer.shared().createDatabase())));
        RESOURCES.add(unit);
        usePorts(deployment, GATEWAY_PORT, HTTP_PORT);
        int managementPort = Ports.free();
        deployment.configure("\nserver:", "\nmanagement.server.port: " + managementPort + "\nserver:");
        deployment.url = "http://127.0.0.1:" + managementPort + "/";
        assertThat(unit.start().isAlive()).as(unit.journal()).isTrue();
        deployment.fill(1, 10);
        deployment.succeed("run", "archive");
    }

    @AfterAll
    static void stop() {
        RESOURCES.close();
    }

    @Test
    void neitherAFailedUpgradeNorAGoodOneFailsAStatement() throws Exception {
        PooledClient client = new PooledClient(deployment.coordinator);
        try (client;
                Connection idle = deployment.coordinator.connect();
                Connection open = deployment.coordinator.connect()) {
            ProcessHandle old = unit.mainProcess();
            Answer.rows(idle, PooledClient.ARCHIVE_READ);
            Answer.rows(open, "BEGIN; " + PooledClient.lateInsert(-3));

            Files.writeString(unit.jar(), "half a download");
            assertThat(unit.reload()).isNotZero();
            overwriteJar();
            deployment.configure("precreate: 4h", "precreate: soon");
            assertThat(unit.reload()).isNotZero();
            deployment.configure("precreate: soon", "precreate: 4h");
            assertThat(unit.mainProcess()).isEqualTo(old);

            assertThat(unit.reload()).as(unit.journal()).isZero();
            assertThat(unit.mainProcess()).isNotEqualTo(old);
            // The old node has left the coordinator's list, and waits only for the open transaction.
            await().atMost(PATIENCE).until(() -> listedGateways() == 1);
            assertThat(Answer.rows(open, PooledClient.ARCHIVE_READ)).containsExactly("10");
            Answer.rows(open, PooledClient.lateInsert(-3) + "; COMMIT");
            assertThat(old.onExit()).succeedsWithin(PATIENCE);

            assertThat(Answer.rows(idle, PooledClient.ARCHIVE_READ)).containsExactly("10");
            assertThat(deployment.get("actuator/health/readiness").status()).isEqualTo(200);
            long soFar = client.statements.get();
            await().atMost(PATIENCE).until(() -> client.statements.get() > soFar + 30);
        }
        assertThat(client.failures)
                .as("failures of %s statements", client.statements)
                .isEmpty();
        assertThat(rowsWithId(-2)).isEqualTo(client.lateRows.get());
        assertThat(rowsWithId(-3)).isEqualTo(2);
    }

    @Test
    void anotherInstallationIsToldThatThePortsAreInUse(@TempDir Path root) throws Exception {
        try (Deployment other = new Deployment(root)) {
            String[] serve = {"serve", "--run-folder", root.resolve("run").toString()};
            usePorts(other, GATEWAY_PORT, HTTP_PORT);
            assertThat(other.command(serve).err()).contains("The gateway cannot listen on 127.0.0.1:" + GATEWAY_PORT);

            other.configure("{port: " + GATEWAY_PORT, "{port: 0");
            assertThat(other.command(serve).err()).contains("Cannot serve HTTP on 127.0.0.1:" + HTTP_PORT, "in use");
        }
    }

    private static void usePorts(Deployment of, int gateway, int http) throws IOException {
        of.configure("gateway: {port: 0", "gateway: {port: " + gateway);
        of.configure("server: {port: 0", "server: {port: " + http);
    }

    /** Writes into the same file, as cp does. */
    private static void overwriteJar() throws IOException {
        try (OutputStream installed = Files.newOutputStream(unit.jar())) {
            Files.copy(ShippedUnit.BUILT_JAR, installed);
        }
    }

    private static long listedGateways() {
        return deployment.coordinator.number("SELECT count(gateway_host) FROM shardline.node");
    }

    private static long rowsWithId(int id) {
        return deployment.coordinator.number("SELECT count(*) FROM api_calls WHERE id = " + id);
    }
}
