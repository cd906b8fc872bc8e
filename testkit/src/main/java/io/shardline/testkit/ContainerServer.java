package io.shardline.testkit;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.utility.DockerImageName;

/** A server from the official image, or from {@code -Dshardline.test.image=NAME} tagged with the major version. */
final class ContainerServer extends PostgresServer {
    private final GenericContainer<?> container;

    private ContainerServer(ServerOptions options) {
        super(newPassword());
        List<String> command =
                new ArrayList<>(List.of("postgres", "-c", "listen_addresses=" + HOST, "-c", "port=" + port));
        options.settings().forEach((name, value) -> command.addAll(List.of("-c", name + "=" + value)));
        String image = System.getProperty("shardline.test.image", "postgres") + ":" + options.version();
        container = new GenericContainer<>(DockerImageName.parse(image))
                .withNetworkMode("host")
                .withEnv("PGPORT", String.valueOf(port))
                .withEnv("POSTGRES_PASSWORD", password)
                .withEnv("POSTGRES_INITDB_ARGS", "--auth-host=scram-sha-256 --encoding=UTF8 --locale=C")
                .withCommand(command.toArray(String[]::new))
                // The image first runs a server without TCP, to set itself up.
                .waitingFor(Wait.forLogMessage(".*database system is ready to accept connections.*\\s", 2))
                .withStartupTimeout(Duration.ofMinutes(2));
    }

    static boolean engineAnswers() {
        return DockerClientFactory.instance().isDockerAvailable();
    }

    static PostgresServer launch(ServerOptions options) {
        ContainerServer server = new ContainerServer(options);
        server.container.start();
        server.createOwner();
        return server;
    }

    @Override
    public void close() {
        container.stop();
    }
}
