package io.shardline.integration.service;

import static io.shardline.integration.Deployment.PAST;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Deployment;
import io.shardline.integration.Deployment.Outcome;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.cli.Main;
import io.shardline.scheduler.config.Config;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.Ports;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class CommandLineTest {
    private Deployment line;

    @BeforeEach
    void start(@TempDir Path folder) {
        line = new Deployment(folder);
    }

    @AfterEach
    void stop() {
        line.close();
    }

    @Test
    void takesATableThroughItsLife() {
        assertThat(line.succeed("status").out()).contains("no partitions yet");
        line.fill(3, 100);
        Twin twin = Twin.create(line.coordinator, "api_calls", "twin");
        assertFails(line.command("run", "archive"), 5, "Start shardline serve");

        line.serve();
        assertThat(line.succeed("run", "archive", "--dry-run").out()).contains(PAST.toString());
        assertThat(status().get("backlog").asInt()).isEqualTo(3);
        assertThat(line.succeed("run", "archive").err()).as("progress").contains("[1/");
        assertThat(status().get("archivedRows").asInt()).isEqualTo(300);
        assertThat(line.succeed("status").out()).containsPattern("public.api_calls +archived +archive +3 ");
        line.succeed("rotate");
        twin.assertSameRows();

        String[] firstHour = {"--from=" + PAST, "--to=" + PAST.plus(Duration.ofHours(1))};
        line.succeed("run", "hold", firstHour[0], firstHour[1]);
        assertThat(line.succeed("status").out()).contains("On hold: public.api_calls");
        assertThat(line.succeed("run", "restore", firstHour[0], firstHour[1], "--hold", "2d", "--json")
                        .json()
                        .get("steps"))
                .isNotEmpty();
        assertThat(status().get("archived").asInt()).isEqualTo(2);
        assertThat(status().get("backlog").asInt()).isZero();
        twin.assertSameRows();
    }

    @Test
    void aTableThatCannotBeManagedIsNamedByItsLineAndStopsNoOther() throws IOException {
        line.configure("tables:\n", "tables:\n    - name: absent\n");
        assertFails(line.command("run", "precreate"), 2, "shardline.yaml:10: The table absent does not exist");
        line.serve();
        line.coordinator.execute("INSERT INTO api_calls SELECT * FROM api_calls_rows(now(), 1, 1)");
    }

    @Test
    void anAdoptionIsPreviewedWithoutATraceAndThenRun() throws IOException {
        line.coordinator.execute(
                "CREATE TABLE plain (id int PRIMARY KEY, at timestamptz NOT NULL); INSERT INTO plain VALUES (1, now())");
        line.configure("public.api_calls", "public.plain");
        Outcome blocked = line.command("run", "adopt", "--table", "plain", "--column", "at", "--dry-run");
        assertThat(blocked.out()).contains("--move-keys");
        assertThat(blocked.exitCode()).isEqualTo(3);
        assertThat(line.succeed("run", "adopt", "--column", "at", "--move-keys", "--dry-run", "--json")
                        .json()
                        .at("/0/steps"))
                .isNotEmpty();
        assertThat(line.coordinator.value("SELECT to_regnamespace('shardline') IS NULL"))
                .isEqualTo("t");

        line.succeed("run", "adopt", "--column", "at", "--move-keys");
        line.succeed("alter", "ALTER TABLE plain ADD note text DEFAULT 'a @b ${c}'");
        assertThat(line.coordinator.value("SELECT id, note FROM plain")).isEqualTo("1|a @b ${c}");
    }

    @Test
    void commandsThatOnlyReadLeaveAnOlderCatalogAlone() {
        line.succeed("run", "precreate");
        String history = "SELECT count(*) FROM shardline.schema_history";
        line.coordinator.execute(
                "DELETE FROM shardline.schema_history WHERE installed_rank = (SELECT max(installed_rank) FROM shardline.schema_history)");
        String before = line.coordinator.value(history);
        assertFails(line.command("run", "archive", "--dry-run"), 3, "earlier release");
        assertFails(line.command("status"), 3, "earlier release");
        assertThat(line.command("doctor").out()).contains("WARN  catalog", "earlier release");
        assertThat(line.coordinator.value(history)).isEqualTo(before);
    }

    @Test
    void aCommandWithAStaleFileFollowsTheCatalogAndSaysSo() throws IOException {
        Path other = line.file("other.yaml");
        Files.writeString(
                other, Files.readString(line.file("shardline.yaml")).replace("precreate: 4h", "precreate: 6h"));
        try (LifecycleNode node = LifecycleNode.open(Config.read(other).settings(), line.clock, FaultPoints.NONE)) {
            node.serve(Ports.free());
            assertThat(status().get("precreateSeconds").asInt()).isEqualTo(6 * 3600);
            assertThat(line.succeed("status").err()).contains("precreate");
            assertThat(line.succeed("run", "precreate", "--dry-run").err()).contains("precreate");
            assertThat(line.command("doctor").out()).contains("WARN  configuration");
        }
    }

    @Test
    void everyCommandHasHelp() {
        assertThat(Main.commandLine().getSubcommands().keySet())
                .allSatisfy(name -> assertThat(
                                Main.commandLine().getSubcommands().get(name).getUsageMessage())
                        .contains("-h, --help", "Exit codes"));
        assertThat(line.succeed("run", "--help").out()).contains("--from --to [--shard] [--hold]");
    }

    @Test
    void serveEndsAtOnceIfItHasNothingToWorkOn() throws IOException {
        line.configure("public.api_calls", "public.apicalls");
        assertFails(line.command("serve"), 2, "shardline.yaml:10: The table public.apicalls does not exist");
        line.configure(":" + line.coordinator.port() + "/", ":" + Ports.free() + "/");
        assertFails(line.command("serve"), 5, "Cannot connect to the coordinator");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            run archiv                    | The jobs are precreate
            run erase --table api_calls   | needs --where
            run archive --shard s1        | takes no --shard
            run archive --from 31/01/2026 | 2026-01-31
            claim                         | one of --original and --clone
            stauts                        | status
            """)
    void aBadCommandLineIsRefusedBeforeAnythingIsInstalled(String arguments, String message) {
        assertFails(line.command(arguments.split(" ", -1)), 2, message);
        assertThat(line.coordinator.value("SELECT to_regnamespace('shardline') IS NULL"))
                .isEqualTo("t");
    }

    private JsonNode status() {
        return line.succeed("status", "--json").json().at("/tables/0");
    }

    private void assertFails(Outcome outcome, int exitCode, String message) {
        assertThat(outcome.err()).contains(message).doesNotContain("\tat ", line.coordinator.password());
        assertThat(outcome.exitCode()).isEqualTo(exitCode);
    }
}
