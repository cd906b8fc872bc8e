package io.shardline.integration;

import static org.awaitility.Awaitility.await;

import io.shardline.scheduler.ShardlineService;
import io.shardline.scheduler.cli.Main;
import io.shardline.scheduler.config.Config;
import io.shardline.support.Resources;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.SettableClock;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Workload;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A user's set-up, reached as a user does: files in a folder, the command line, and HTTP. */
public final class Deployment implements AutoCloseable {
    public static final String TOKEN = "full-token";
    public static final String READ_TOKEN = "looking-token";
    public static final Path ROOT = Path.of(System.getProperty("shardline.root", ".."));

    /** Midnight three days ago: hours from here on are due for the archive. */
    @SuppressWarnings("TimeInStaticInitializer") // commands plan by the real clock
    public static final Instant PAST =
            Instant.now().truncatedTo(ChronoUnit.DAYS).minus(Duration.ofDays(3));

    private final Resources resources = new Resources();
    private final Path folder;
    public final TestDatabase coordinator =
            resources.add(PostgresServer.shared().createDatabase());
    public final SettableClock clock = new SettableClock(Instant.now());
    public HttpClient http = HttpClient.newHttpClient();
    public String url;

    public record Outcome(int exitCode, String out, String err) {
        public JsonNode json() {
            return new JsonMapper().readTree(out);
        }
    }

    public record Reply(int status, String body) {
        public JsonNode json() {
            return new JsonMapper().readTree(body);
        }
    }

    /** Manages api_calls on the given shards, s1 and so on, and schedules nothing. */
    public Deployment(Path folder, TestDatabase... shards) {
        this.folder = folder;
        Workload.API_CALLS.create(coordinator);
        StringBuilder listed = new StringBuilder();
        for (int index = 0; index < shards.length; index++) {
            listed.append("s%d: {url: \"%s\", password: \"%s\"}, "
                    .formatted(index + 1, shards[index].url(), shards[index].password()));
        }
        write("token", TOKEN + "\n");
        write("shardline.cron", "# nothing\n");
        write("shardline.yaml", """
                shardline:
                  coordinator: {url: "%s", user: app, password: "%s"}
                  shards: {%s}
                  archive: {store: archive, drop-source-after: 0s}
                  gateway: {port: 0, temporary-folder: gateway}
                  api-token-file: token
                  read-token: %s
                  crontab: shardline.cron
                  tables:
                    - {name: public.api_calls, precreate: 4h, archive-after: 1d}
                  ingest: {token: sending-token}
                server: {port: 0}
                """.formatted(coordinator.url(), coordinator.password(), listed, READ_TOKEN));
    }

    public Path file(String name) {
        return folder.resolve(name);
    }

    public void write(String name, String text) {
        try {
            Files.writeString(file(name), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public void configure(String old, String replacement) throws IOException {
        write("shardline.yaml", Files.readString(file("shardline.yaml")).replace(old, replacement));
    }

    public ShardlineService serve() {
        return serve(System.getenv());
    }

    public ShardlineService serve(Map<String, String> environment) {
        ShardlineService service =
                resources.add(ShardlineService.start(Config.read(file("shardline.yaml"), environment), clock));
        url = service.url();
        return service;
    }

    /** Makes the partitions ahead, and fills hours from {@link #PAST} on. */
    public void fill(int hours, int rowsPerHour) {
        succeed("run", "precreate");
        succeed(
                "run",
                "precreate",
                "--from",
                PAST.toString(),
                "--to",
                PAST.plus(Duration.ofHours(hours)).toString());
        coordinator.execute("INSERT INTO api_calls " + Workload.API_CALLS.rows(PAST, hours, rowsPerHour));
    }

    /** Runs a command in this JVM. */
    public Outcome command(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(Stream.concat(
                                Stream.of(arguments),
                                Stream.of("--config", file("shardline.yaml").toString()))
                        .toArray(String[]::new));
        return new Outcome(exitCode, out.toString(), err.toString());
    }

    public Outcome succeed(String... arguments) {
        Outcome outcome = command(arguments);
        if (outcome.exitCode() != 0) {
            throw new AssertionError(String.join(" ", arguments) + " gave " + outcome);
        }
        return outcome;
    }

    public Reply get(String path) {
        return send("GET", path, TOKEN, "");
    }

    public Reply post(String path, String body) {
        return send("POST", path, TOKEN, body);
    }

    /** Bodies are labelled as curl labels them by default. */
    public Reply send(String method, String path, String token, String body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path))
                .header("Content-Type", "application/x-www-form-urlencoded")
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        HttpResponse<String> response = http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
        return new Reply(response.statusCode(), response.body());
    }

    /** The run's record once it has ended. */
    public JsonNode awaitRun(long id) {
        return await().atMost(Duration.ofMinutes(1))
                .until(
                        () -> get("actuator/runs/" + id).json(),
                        run -> !run.get("state").asString().equals("running"));
    }

    @Override
    public void close() {
        resources.close();
    }
}
