package io.shardline.integration.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Deployment;
import io.shardline.scheduler.ShardlineService;
import io.shardline.scheduler.config.Config;
import io.shardline.scheduler.doctor.Doctor;
import io.shardline.scheduler.doctor.Finding;
import io.shardline.scheduler.doctor.Finding.Level;
import io.shardline.support.Resources;
import io.shardline.testkit.FaultyProxy;
import io.shardline.testkit.FaultyProxy.Reply;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.S3Server;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.io.TempDir;

/** What doctor and health say about servers and stores that are as providers and their defaults make them. */
class ProviderTest {
    private static final String MINIO = "io.shardline.testkit.S3Server#isInstalled";

    @TempDir
    Path folder;

    private final Resources resources = new Resources();
    private Deployment line;

    @AfterEach
    void close() {
        resources.close();
    }

    @Test
    void itTriesWhatServeWillNeed() throws IOException {
        line = resources.add(new Deployment(folder));
        ServerSocket taken = resources.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        line.configure("server: {port: 0}", "server: {port: " + taken.getLocalPort() + "}");
        line.configure("temporary-folder: gateway", "temporary-folder: token/gateway");
        TestDatabase admin = line.coordinator.asSuperuser();
        admin.execute("REVOKE TEMPORARY ON DATABASE " + admin.name() + " FROM PUBLIC, app;"
                + " REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn() FROM PUBLIC");

        assertThat(findings(Level.FAIL)).extracting(Finding::check).containsExactly("grants", "ports", "folders");
        List<Finding> findings = examine();
        assertThat(findings).anyMatch(finding -> finding.message().contains("refuses pg_current_wal_lsn()"));
        assertThat(findings).noneMatch(finding -> finding.fix().contains("ALTER SYSTEM"));

        findings.stream()
                .filter(finding -> finding.fix().contains("run: "))
                .forEach(finding -> admin.execute(finding.fix().replaceFirst(".*run: ", "")));
        assertThat(examine())
                .filteredOn(finding -> finding.level() != Level.OK)
                .extracting(Finding::check)
                .doesNotContain("grants", "functions");
    }

    @Test
    void aDefaultServerIsEnoughUntilItsSessionsCouldFillIt() throws IOException, SQLException {
        PostgresServer small =
                resources.add(PostgresServer.start(ServerOptions.defaults().set("max_connections", "100")));
        TestDatabase coordinator = small.createDatabase();
        line = resources.add(new Deployment(folder));
        line.configure(line.coordinator.url(), coordinator.url());
        line.configure(line.coordinator.password(), coordinator.password());
        openSessions(coordinator, 30);
        assertThat(connectionWarnings()).isEmpty();

        String shard = "shards: {s1: {url: \"" + small.createDatabase().url() + "\"}}";
        line.configure("shards: {}", shard);
        assertThat(connectionWarnings()).singleElement().asString().contains("the coordinator's 30 sessions");

        line.configure(shard, "shards: {}");
        openSessions(coordinator, 15);
        assertThat(connectionWarnings())
                .singleElement()
                .asString()
                .contains("we may need 57", "late insert", "parameter group");
    }

    @Test
    @EnabledIf(MINIO)
    void eachKindOfRequestIsTriedAndThePolicyIsPrinted() throws IOException {
        FaultyProxy proxy = storeInS3();
        assertThat(line.succeed("doctor").out())
                .contains("\"Resource\":\"arn:aws:s3:::archive/team/*\"", "\"s3:prefix\":\"team/*\"");

        assertDenied(proxy, "GET \\S*list-type.*", "s3:ListBucket");
        assertDenied(proxy, "POST \\S*uploads.*", "s3:PutObject");
        assertDenied(proxy, "DELETE \\S*uploadId.*", "s3:AbortMultipartUpload");
    }

    @Test
    @EnabledIf(MINIO)
    void aStoreThatWantsTheBucketInItsHostNameHasItsSettingNamed() throws IOException {
        FaultyProxy proxy = storeInS3();
        line.configure(proxy.endpoint().toString(), "http://" + S3Server.DOMAIN);
        proxy.reply(head ->
                head.contains("//" + S3Server.BUCKET + ".") ? null : Reply.error(403, "PathStyleDomainForbidden"));
        // As an HTTP proxy it gets the requests, and their host names are never looked up.
        System.setProperty("http.proxyHost", proxy.endpoint().getHost());
        System.setProperty("http.proxyPort", Integer.toString(proxy.endpoint().getPort()));
        resources.add(() -> List.of("http.proxyHost", "http.proxyPort").forEach(System::clearProperty));

        assertThat(findings(Level.FAIL)).extracting(Finding::fix).containsExactly("Set archive.s3.path-style: false");
        line.configure("s3: {", "s3: {path-style: false, ");
        assertThat(findings(Level.FAIL)).isEmpty();
    }

    @Test
    @EnabledIf(MINIO)
    void theOldestFileInGlacierIsNoticed() throws IOException {
        FaultyProxy proxy = storeInS3();
        ShardlineService service = line.serve();
        line.fill(2, 10);
        line.succeed("run", "archive");
        service.monitor().check();
        assertThat(line.get("actuator/health").status()).isEqualTo(200);
        String oldest = line.coordinator.value(
                "SELECT name FROM shardline.segment WHERE shard IS NULL ORDER BY range_start LIMIT 1");

        proxy.reply(head -> head.contains("list-type")
                ? Reply.of("<ListBucketResult><Contents><Key>team/" + oldest
                        + "</Key><StorageClass>GLACIER</StorageClass></Contents></ListBucketResult>")
                : head.contains(oldest) ? Reply.error(403, "InvalidObjectState") : null);
        line.clock.advance(Duration.ofMinutes(10));
        service.monitor().check();

        Deployment.Reply health = line.get("actuator/health");
        assertThat(health.status()).isEqualTo(503);
        assertThat(health.body()).contains(oldest, "Glacier");
        assertThat(findings(Level.FAIL)).anyMatch(fault -> fault.message().contains("Glacier"));
        service.lifecycle().store().unwrap().evict(oldest);
        assertThatThrownBy(() -> line.coordinator.rows("SELECT * FROM api_calls"))
                .hasMessageContainingAll("Glacier", "lifecycle rule")
                .hasMessageNotContaining("permissions");
    }

    private FaultyProxy storeInS3() throws IOException {
        S3Server server = resources.add(S3Server.launch());
        FaultyProxy proxy = resources.add(new FaultyProxy(server.endpoint().getPort()));
        line = resources.add(new Deployment(folder));
        line.configure(
                "store: archive",
                "store: \"s3://%s/team\", s3: {endpoint: \"%s\", region: %s, access-key: %s, secret-key: \"%s\", cache-folder: cache}"
                        .formatted(
                                S3Server.BUCKET,
                                proxy.endpoint(),
                                S3Server.REGION,
                                S3Server.ACCESS_KEY,
                                server.secretKey()));
        return proxy;
    }

    private void assertDenied(FaultyProxy proxy, String request, String permission) {
        proxy.reply(head -> head.matches("(?s)" + request) ? Reply.error(403, "AccessDenied") : null);
        assertThat(findings(Level.FAIL))
                .singleElement()
                .extracting(Finding::fix)
                .asString()
                .contains(permission);
    }

    private void openSessions(TestDatabase database, int count) throws SQLException {
        for (int i = 0; i < count; i++) {
            resources.add(database.connect());
        }
    }

    private List<Finding> connectionWarnings() {
        return findings(Level.WARN).stream()
                .filter(finding -> finding.check().equals("connections"))
                .toList();
    }

    private List<Finding> findings(Level level) {
        return examine().stream().filter(finding -> finding.level() == level).toList();
    }

    private List<Finding> examine() {
        return Doctor.examine(Config.read(line.file("shardline.yaml")), Clock.systemUTC());
    }
}
