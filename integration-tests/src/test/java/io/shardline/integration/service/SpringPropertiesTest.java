package io.shardline.integration.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Deployment;
import io.shardline.testkit.Ports;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpringPropertiesTest {
    @Test
    void noneOpensAWayPastTheToken(@TempDir Path folder) {
        int port = Ports.free();
        Map<String, String> properties = Map.of(
                "management.server.port", Integer.toString(port),
                "management.server.address", "127.0.0.1",
                "spring.application.json", "{\"management.endpoint.health.show-details\": \"always\"}");
        properties.forEach(System::setProperty);
        try (Deployment line = new Deployment(folder)) {
            line.serve().monitor().check();

            assertThatThrownBy(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                    .isInstanceOf(ConnectException.class);
            assertThat(line.send("GET", "actuator/health", null, "").body()).doesNotContain("partitions");
            assertThat(line.get("actuator/jobs").status()).isEqualTo(200);
        } finally {
            properties.keySet().forEach(System::clearProperty);
        }
    }
}
