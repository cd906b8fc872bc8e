package io.shardline.bench.lab;

import io.shardline.testkit.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** pgbench, running a script at a steady rate until it is told to finish. */
public final class Pgbench implements AutoCloseable {
    private final Path folder;
    private final Process process;

    public Pgbench(TestDatabase database, String script, Path folder) throws IOException {
        this.folder = folder;
        Files.writeString(folder.resolve("script.sql"), script);
        process = new ProcessBuilder(
                        program().orElseThrow().toString(),
                        "--no-vacuum",
                        "--protocol=prepared",
                        "--client=4",
                        "--rate=200",
                        "--time=3600",
                        "--log",
                        "--file=script.sql",
                        database.uri())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("output").toFile())
                .start();
    }

    public static Optional<Path> program() {
        return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .map(place -> Path.of(place, "pgbench").toAbsolutePath())
                .filter(Files::isExecutable)
                .findFirst();
    }

    public boolean isRunning() {
        return process.isAlive();
    }

    /** Fails if any statement did. Returns the seconds of the longest transaction, from when it was due. */
    public double finish() throws IOException, InterruptedException {
        // pgbench ends a timed run on this signal, and then reports as usual.
        new ProcessBuilder("sh", "-c", "kill -ALRM " + process.pid()).start().waitFor();
        int status = process.waitFor();
        String output = Files.readString(folder.resolve("output"));
        if (status != 0 || !output.contains("number of failed transactions: 0 ")) {
            throw new IllegalStateException("pgbench failed: " + output);
        }
        long micros = 0;
        try (DirectoryStream<Path> logs = Files.newDirectoryStream(folder, "pgbench_log.*")) {
            for (Path log : logs) {
                for (String line : Files.readAllLines(log)) {
                    micros = Math.max(micros, Long.parseLong(line.split(" ", -1)[2]));
                }
            }
        }
        return micros / 1e6;
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
