package io.shardline.integration.service;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.scheduler.cli.Main;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class LoggingTest {
    @Test
    void levelsComeFromTheFileAndTheEnvironmentAndJsonGoesToStandardError(@TempDir Path folder) throws Exception {
        try (Deployment deployment = new Deployment(folder)) {
            deployment.configure("server:", "  log-format: json\nlogging.level.org.quartz: info\nserver:");
            String java =
                    Path.of(System.getProperty("java.home"), "bin", "java").toString();
            ProcessBuilder command = new ProcessBuilder(
                            java, "-XX:TieredStopAtLevel=1", "-cp", withoutTestLogging(), Main.class.getName(), "serve")
                    .directory(folder.toFile())
                    .redirectOutput(folder.resolve("out").toFile())
                    .redirectError(folder.resolve("err").toFile());
            command.environment().put("LOGGING_LEVEL_COM_ZAXXER_HIKARI", "info");
            Process node = command.start();
            try {
                await().atMost(Duration.ofMinutes(2))
                        .until(() -> !node.isAlive()
                                || Files.readString(folder.resolve("err")).contains("is up"));
            } finally {
                node.destroy();
                node.waitFor();
            }
            assertThat(folder.resolve("out")).isEmptyFile();
            List<JsonNode> events = Files.readAllLines(folder.resolve("err")).stream()
                    .filter(line -> line.startsWith("{"))
                    .map(new JsonMapper()::readTree)
                    .toList();
            assertThat(events)
                    .allSatisfy(
                            event -> assertThat(event.propertyNames()).contains("time", "level", "logger", "message"));
            assertThat(events.stream()
                            .map(event -> event.get("logger").asString())
                            .collect(joining(" ")))
                    .as(Files.readString(folder.resolve("err")))
                    .contains("io.shardline", "org.quartz", "com.zaxxer.hikari")
                    .doesNotContain("org.apache.catalina", "io.micrometer");
        }
    }

    private static String withoutTestLogging() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !Files.exists(Path.of(entry, "logback-test.xml")))
                .collect(joining(File.pathSeparator));
    }
}
