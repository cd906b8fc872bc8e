package io.shardline.scheduler.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.lifecycle.policy.TablePolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigTest {
    private static final String LEAST = """
            shardline:
              coordinator: {url: "jdbc:postgresql://db0/app", user: line, password: "${DB_PASSWORD}"}
              archive: {store: files}
            """;

    @TempDir
    Path folder;

    @Test
    void defaultsAreSafe() throws IOException {
        Config config = read(LEAST + "  tables: [{name: Events}]");
        Settings settings = config.settings();
        TablePolicy table = settings.tables().get(0);
        assertThat(table.name()).isEqualTo("events");
        assertThat(table.interval()).isEqualTo(PartitionInterval.HOUR);
        assertThat(table.archiveAfter()).hasDays(7);
        assertThat(table.retain()).isNull();
        assertThat(settings.archive().folder()).isEqualTo(folder.resolve("files"));
        assertThat(settings.maxLockTimeout()).isEqualTo(settings.lockTimeout()).hasMillis(100);
        assertThat(List.of(settings.gateway().bind(), config.http().address())).containsOnly("127.0.0.1");
        assertThat(settings.coordinator().password().get()).isEqualTo("pa$1\\ss");
        assertThat(config.toString()).doesNotContain("pa$1");
    }

    @Test
    void scalarsStayTextAndAnchorsWork() throws IOException {
        Settings settings = read(LEAST + """
                  shards:
                    no: {url: "postgres://db1/app", password: 007}
                    s2: {url: "postgresql://db2/app", user: "$${USER}", weight: "${WEIGHT:-3}"}
                  tables:
                    - &common {name: a, interval: 1mo, retain: 400 days, shards: no, keys: [[x, y], [z]]}
                    - {<<: *common, name: '"B.c"'}
                """).settings();
        assertThat(settings.shards())
                .extracting(shard -> shard.name() + " " + shard.endpoint() + " "
                        + shard.endpoint().user() + " "
                        + shard.endpoint().password().get() + " " + shard.weight())
                .containsExactly(
                        "no jdbc:postgresql://db1/app line 007 1", "s2 jdbc:postgresql://db2/app ${USER} pa$1\\ss 3");
        TablePolicy table = settings.tables().get(1);
        assertThat(table.name()).isEqualTo("\"B.c\"");
        assertThat(table.retain()).isEqualTo(Duration.ofDays(400));
        assertThat(table.keys()).containsExactly(List.of("x", "y"), List.of("z"));
    }

    @Test
    void aSecretFileIsReadAtEachUse() throws IOException {
        Files.writeString(folder.resolve("token"), "first\r\n");
        HttpSettings http = read(LEAST + "  api-token-file: token").http();
        assertThat(http.apiToken().get()).isEqualTo("first");
        Files.writeString(folder.resolve("token"), "second");
        assertThat(http.apiToken().get()).isEqualTo("second");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            tables: [{name: a, archive_after: 1d}]  | unknown key 'archive_after' in tables. The keys here are name,
            tables: [{name: a, retain: 400}]        | retain cannot be '400'. Write a whole number and one of
            tables: [{name: a, retain: 6M}]         | write days
            tables: [{name: a, retain: 6m}]         | retain is too short
            tables: [{name: a, interval: 7h}]       | interval cannot be '7h'. Use whole minutes
            tables: [{name: a, shards: [s9]}]       | Write one of local
            tables: [{name: a, keys: [x, y]}]       | [[a, b]]
            tables: [{name: a}, {name: public.A}]   | public.a is also on line 4
            tables: [{name: a b}]                   | double quotes
            tables: [{interval: 1h}]                | tables has no name
            tables: [a]                             | must hold keys
            archive: {store: x}                     | archive is also on line 3
            gateway: {port: 70000}                  | from 0 to 65535
            gateway: {memory: 1}                    | as in 512MB
            gateway: {tls: {certificate: shardline.yaml, private-key: shardline.yaml}} | Give PEM files
            max-lock-timeout: 50ms                  | at least 100ms
            shards: {s1: {url: "postgres://u:hunter2@h/d"}} | user and password as keys of their own
            shards: {s1: {url: "postgres://h/d", password:hunter2}} | unknown key 'password:...'
            shards: {s1: {url: "postgres://h/d", password: "${NOPE}"}} | environment variable NOPE
            shards: {s1: {url: "postgres://h/d", weight: 0}} | all have weight 0
            api-token: hunter2: x                   | not valid YAML
            """)
    void namesTheLineAndTheRemedyButNoSecret(String line, String message) {
        assertThatThrownBy(() -> read(LEAST + "  " + line))
                .hasMessageContainingAll("shardline.yaml:4: ", message)
                .hasMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource({
        "2026-01-31, 2026-01-31T00:00:00Z",
        "2026-01-31T14:00, 2026-01-31T14:00:00Z",
        "2026-01-31 14:00Z, 2026-01-31T14:00:00Z",
        "2026-01-31 14:00:00+01, 2026-01-31T13:00:00Z",
        "2026-01-31T14:00:00.5+05:45, 2026-01-31T08:15:00.500Z"
    })
    void timesAreInUtcUnlessTheySayOtherwise(String text, String expected) {
        assertThat(Units.time(text)).hasToString(expected);
    }

    private Config read(String text) throws IOException {
        return Config.read(
                Files.writeString(folder.resolve("shardline.yaml"), text), Map.of("DB_PASSWORD", "pa$1\\ss"));
    }
}
