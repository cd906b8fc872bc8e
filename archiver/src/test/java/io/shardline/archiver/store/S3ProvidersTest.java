package io.shardline.archiver.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.testkit.FaultyProxy;
import io.shardline.testkit.FaultyProxy.Reply;
import io.shardline.testkit.S3Server;
import java.io.IOException;
import java.net.URI;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.sts.StsClient;
import software.amazon.awssdk.services.sts.model.Credentials;

/** Buckets that are shared, restricted or tiered, and stores that speak only a part of the protocol. */
@EnabledIf("io.shardline.testkit.S3Server#isInstalled")
class S3ProvidersTest {
    private static S3Server server;

    @TempDir
    Path folder;

    private final List<String> requests = new CopyOnWriteArrayList<>();
    private FaultyProxy proxy;
    private S3Store store;

    @BeforeAll
    static void startServer() {
        server = S3Server.launch();
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @BeforeEach
    void connect() throws IOException {
        proxy = new FaultyProxy(server.endpoint().getPort());
        store = new S3Store(settings("", proxy.endpoint()));
    }

    @AfterEach
    void close() throws IOException {
        store.close();
        proxy.close();
    }

    @Test
    void theOldUploadsOfOthersAreLeftAlone() throws IOException {
        // MinIO lists unfinished uploads by whole key only, so the proxy lists them as AWS does.
        String upload =
                "<Upload><Key>%s</Key><UploadId>u</UploadId><Initiated>2020-01-01T00:00:00Z</Initiated></Upload>";
        proxy.reply(head -> {
            if (head.startsWith("DELETE")) {
                requests.add(head.substring(0, head.indexOf('?')));
                return new Reply(204, "", "");
            }
            return head.matches("(?s)GET \\S*\\?uploads.*")
                    ? Reply.of("<ListMultipartUploadsResult>" + upload.formatted("backups/db.tar")
                            + upload.formatted("ours/events/1.parquet") + upload.formatted("ours2/events/1.parquet")
                            + "</ListMultipartUploadsResult>")
                    : null;
        });

        store.write("at-the-top", new byte[1]);
        store.write("ours/events/2.parquet", new byte[1]);

        assertThat(requests).containsExactly("DELETE /archive/ours/events/1.parquet");
    }

    @Test
    void aStoreThatRefusesTheNewerChecksumHeadersWorks() throws IOException {
        proxy.reply(head -> head.matches("(?is).*x-amz-(sdk-)?(checksum|trailer|te).*")
                ? Reply.error(400, "InvalidArgument")
                : null);

        for (int size : List.of(100, 9 << 20)) {
            store.write("f", new byte[size]);
            try (LocalFile file = store.open("f")) {
                assertThat(file.path()).hasSize(size);
            }
        }
    }

    @Test
    void aKeyIsMissingOnlyIfAListingSaysSo() throws IOException {
        store.write("there", new byte[1]);
        proxy.reply(head -> head.startsWith("GET /archive/") ? Reply.error(403, "AccessDenied") : null);
        assertThat(store.read("absent")).isEmpty();
        assertThatThrownBy(() -> store.open("absent")).isInstanceOf(NoSuchFileException.class);
        assertThatThrownBy(() -> store.read("there")).hasMessageContaining("s3:GetObject");

        proxy.reply(head -> head.startsWith("GET") ? Reply.error(403, "AccessDenied") : null);
        assertThatThrownBy(() -> store.read("absent")).hasMessageContaining("s3:ListBucket");
    }

    @Test
    void aFileInGlacierIsCalledSo() {
        proxy.reply(head -> Reply.error(403, "InvalidObjectState"));

        assertThatThrownBy(() -> store.open("f")).hasMessageContainingAll("Glacier", "lifecycle rule");
    }

    @Test
    void coldFilesAreFoundWithoutReadingThem() throws IOException {
        String object = "<Contents><Key>%1$s</Key><StorageClass>%2$s</StorageClass></Contents>";
        proxy.reply(head -> head.startsWith("HEAD")
                ? new Reply(200, head.contains("asleep") ? "x-amz-archive-status: ARCHIVE_ACCESS\r\n" : "", "")
                : Reply.of("<ListBucketResult>" + object.formatted("plain", "STANDARD")
                        + object.formatted("instant", "GLACIER_IR") + object.formatted("glacier", "GLACIER")
                        + object.formatted("deep", "DEEP_ARCHIVE") + object.formatted("awake", "INTELLIGENT_TIERING")
                        + object.formatted("asleep", "INTELLIGENT_TIERING") + "</ListBucketResult>"));

        assertThat(store.inColdStorage("")).containsExactly("asleep", "deep", "glacier");
    }

    @Test
    void thePolicyAllowsAllThatWeDoAndOnlyUnderThePrefix() throws IOException {
        S3Settings settings = settings("team \"a\"/events", server.endpoint());
        try (S3Store unrestricted = new S3Store(settings);
                S3Store allowed = new S3Store(settings, clientWith(unrestricted.policy()));
                S3Store beside = new S3Store(settings("team", server.endpoint()), clientWith(unrestricted.policy()))) {
            allowed.tryMultipart("ours/f", new byte[] {7});
            assertThat(allowed.read("ours/f")).contains(new byte[] {7});
            assertThat(allowed.list("")).containsExactly("ours/f");
            allowed.delete("ours/f");
            assertThat(allowed.read("ours/f")).isEmpty();

            assertThatThrownBy(() -> beside.write("f", new byte[1])).hasMessageContaining("s3:PutObject");
            assertThatThrownBy(() -> beside.list("")).hasMessageContaining("s3:ListBucket");
        }
    }

    private static S3Client clientWith(String policy) {
        try (StsClient sts = StsClient.builder()
                .endpointOverride(server.endpoint())
                .region(Region.of(S3Server.REGION))
                .credentialsProvider(() -> AwsBasicCredentials.create(S3Server.ACCESS_KEY, server.secretKey()))
                .build()) {
            Credentials keys = sts.assumeRole(role -> role.roleArn("arn:aws:iam::0:role/test")
                            .roleSessionName("test")
                            .policy(policy))
                    .credentials();
            return S3Client.builder()
                    .endpointOverride(server.endpoint())
                    .region(Region.of(S3Server.REGION))
                    .credentialsProvider(() -> AwsSessionCredentials.create(
                            keys.accessKeyId(), keys.secretAccessKey(), keys.sessionToken()))
                    .build();
        }
    }

    private S3Settings settings(String prefix, URI endpoint) {
        return new S3Settings(
                S3Server.BUCKET,
                prefix,
                endpoint,
                S3Server.REGION,
                () -> S3Server.ACCESS_KEY,
                server::secretKey,
                folder,
                100 << 20);
    }
}
