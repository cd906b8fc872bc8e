package io.shardline.integration.reload;

import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Runs the commands of config/shardline.service with the variables that systemd would give them. The unit's folders lie
 * below {@code root}.
 */
final class ShippedUnit implements AutoCloseable {
    static final Path BUILT_JAR = Deployment.ROOT.resolve("scheduler/target/shardline.jar");

    private final Path root;
    private final List<String> lines;
    private final List<ProcessHandle> nodes = new ArrayList<>();

    /** Installs the jar and the script. */
    ShippedUnit(Path root) throws IOException {
        this.root = root;
        lines = Files.readAllLines(Deployment.ROOT.resolve("config/shardline.service"));
        for (Path folder : List.of(jar().getParent(), configFolder(), runFolder(), cacheFolder())) {
            Files.createDirectories(folder);
        }
        Files.copy(BUILT_JAR, jar());
        Files.copy(
                Deployment.ROOT.resolve("config/shardline-node"),
                jar().resolveSibling("shardline-node"),
                StandardCopyOption.COPY_ATTRIBUTES);
    }

    Path jar() {
        return root.resolve("opt/shardline/shardline.jar");
    }

    Path configFolder() {
        return root.resolve("etc/shardline");
    }

    /** Runs ExecStart, and waits until the node serves or has ended. */
    Process start() throws IOException {
        Process node = command("ExecStart").start();
        nodes.add(node.toHandle());
        await().atMost(Duration.ofMinutes(2)).until(() -> !node.isAlive() || Files.exists(pidFile()));
        return node;
    }

    /** Runs ExecReload, and returns its exit code. */
    int reload() throws IOException, InterruptedException {
        ProcessBuilder command = command("ExecReload");
        command.environment().put("MAINPID", Long.toString(mainProcess().pid()));
        int exitCode = command.start().waitFor();
        nodes.add(mainProcess());
        return exitCode;
    }

    ProcessHandle mainProcess() throws IOException {
        return ProcessHandle.of(Long.parseLong(Files.readString(pidFile()).strip()))
                .orElseThrow();
    }

    String journal() throws IOException {
        return Files.readString(root.resolve("journal"));
    }

    @Override
    public void close() {
        nodes.forEach(ProcessHandle::destroyForcibly);
    }

    private ProcessBuilder command(String key) {
        ProcessBuilder command = new ProcessBuilder(value(key).split(" "))
                .redirectErrorStream(true)
                .redirectOutput(
                        ProcessBuilder.Redirect.appendTo(root.resolve("journal").toFile()));
        Map<String, String> environment = command.environment();
        values("Environment").stream()
                .map(pair -> pair.split("=", 2))
                .forEach(pair -> environment.put(pair[0], pair[1]));
        environment.put("RUNTIME_DIRECTORY", runFolder().toString());
        environment.put("CACHE_DIRECTORY", cacheFolder().toString());
        environment.put("PATH", Path.of(System.getProperty("java.home"), "bin") + ":" + environment.get("PATH"));
        environment.put("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        return command;
    }

    private Path pidFile() {
        return Path.of(value("PIDFile"));
    }

    private Path runFolder() {
        return root.resolve("run").resolve(value("RuntimeDirectory"));
    }

    private Path cacheFolder() {
        return root.resolve("var/cache").resolve(value("CacheDirectory"));
    }

    private String value(String key) {
        return values(key).get(0);
    }

    private List<String> values(String key) {
        return lines.stream()
                .filter(line -> line.startsWith(key + "="))
                .map(line -> line.replace("=/", "=" + root + "/").substring(key.length() + 1))
                .toList();
    }
}
