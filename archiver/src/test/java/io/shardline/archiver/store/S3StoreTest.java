package io.shardline.archiver.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.archiver.store.RemoteFile.Extent;
import io.shardline.testkit.FaultyProxy;
import io.shardline.testkit.FaultyProxy.Fault;
import io.shardline.testkit.S3Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.MultipartUpload;

@EnabledIf("io.shardline.testkit.S3Server#isInstalled")
class S3StoreTest extends StoreContract {
    private static final int TWO_PARTS = 9 << 20;
    private static S3Server server;

    private final String prefix = "/" + UUID.randomUUID() + "/";
    private String secretKey = server.secretKey();

    @BeforeAll
    static void startServer() {
        server = S3Server.launch();
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @Override
    Store connect() {
        return connect(server.endpoint());
    }

    private Store connect(URI endpoint) {
        return new S3Store(settings(endpoint));
    }

    private S3Settings settings(URI endpoint) {
        return new S3Settings(
                S3Server.BUCKET,
                prefix,
                endpoint,
                S3Server.REGION,
                () -> S3Server.ACCESS_KEY,
                () -> secretKey,
                folder,
                10_000);
    }

    @ParameterizedTest
    @EnumSource(names = {"REFUSE", "CUT_ANSWER", "LOSE_ANSWER"})
    void everyRequestSurvivesAFailedFirstTry(Fault fault) throws IOException {
        try (FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                Store faulty = connect(proxy.endpoint())) {
            Set<String> seen = ConcurrentHashMap.newKeySet();
            proxy.inject(request -> seen.add(request) ? fault : Fault.NONE);

            faulty.write("big", noise(TWO_PARTS));
            faulty.write("small", noise(5000));

            try (LocalFile file = faulty.open("big")) {
                assertThat(Files.readAllBytes(file.path())).isEqualTo(noise(TWO_PARTS));
            }
            Extent first = extent(noise(5000), 0, 5000);
            try (LocalFile part = faulty.remoteFile("small", 5000)
                    .orElseThrow()
                    .part("part", path -> Files.size(Files.createFile(path)), List.of(first))) {
                assertThat(part.path()).hasBinaryContent(noise(5000));
            }
            seen.removeIf(request -> request.startsWith("GET"));
            assertThat(faulty.read("small")).contains(noise(5000));
            faulty.delete("small");
            assertThat(faulty.list("")).containsExactly("big");
            assertThat(seen).anyMatch(request -> request.contains("partNumber=2"));
        }
    }

    @Test
    void anUploadAlteredOnTheWayIsNotKept() throws IOException {
        try (FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                Store faulty = connect(proxy.endpoint())) {
            List<String> requests = new CopyOnWriteArrayList<>();
            proxy.inject(request -> requests.add(request) && request.startsWith("PUT") ? Fault.ALTER_BODY : Fault.NONE);

            for (int size : List.of(100, TWO_PARTS)) {
                assertThatThrownBy(() -> faulty.write("f", noise(size))).hasMessageContaining(faulty.describe() + "f");
            }

            assertThat(store.list("")).isEmpty();
            assertThat(localFiles()).isEmpty();
            assertThat(requests.get(requests.size() - 1)).startsWith("DELETE").contains("uploadId=");
        }
    }

    @Test
    void anUnfinishedUploadIsAbortedOnlyOnceItIsOld() {
        // MinIO lists unfinished uploads by whole key only.
        String key = UUID.randomUUID().toString();
        try (S3Client s3 = S3Clients.of(settings(server.endpoint()))) {
            s3.createMultipartUpload(create -> create.bucket(S3Server.BUCKET).key(key));
            Supplier<List<MultipartUpload>> unfinished = () -> s3.listMultipartUploads(
                            list -> list.bucket(S3Server.BUCKET).prefix(key))
                    .uploads();
            Instant began = unfinished.get().get(0).initiated();
            S3Uploads uploads = new S3Uploads(s3, S3Server.BUCKET);

            uploads.abortStartedBefore(key, began.minusSeconds(1));
            assertThat(unfinished.get()).hasSize(1);

            uploads.abortStartedBefore(key, began.plusSeconds(1));
            assertThat(unfinished.get()).isEmpty();
        }
    }

    @Test
    void aDownloadThatIsAlwaysCutGivesAnErrorAndNoFile() throws IOException {
        store.write("f", noise(50_000));
        try (FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                Store faulty = connect(proxy.endpoint())) {
            proxy.inject(request -> Fault.CUT_ANSWER);

            assertThatThrownBy(() -> faulty.open("f"))
                    .isInstanceOf(IOException.class)
                    .isNotInstanceOf(NoSuchFileException.class);

            assertThat(localFiles()).isEmpty();
            assertThat(faulty.cached()).isEmpty();
        }
    }

    @Test
    void theCacheDropsTheLeastRecentlyUsedButNeverAnOpenFile() throws IOException {
        for (String key : List.of("a", "b", "c", "d")) {
            store.write(key, noise(100));
        }
        try (LocalFile a = store.open("a")) {
            store.open("b").close();
            store.open("c").close();
            assertThat(store.cached()).containsExactlyInAnyOrder("a", "c");
            store.evict("a");
            assertThat(a.path()).hasBinaryContent(noise(100));
        }
        store.open("d").close();
        store.open("c").close();
        store.open("b").close();

        assertThat(store.cached()).containsExactlyInAnyOrder("b", "c");
        assertThat(localFiles()).hasSize(2);
    }

    @Test
    void aLargeFileComesInPartsAtOnceAndOfOneVersion() throws IOException {
        byte[] large = noise(17 << 20);
        store.write("f", large);
        try (FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                Store faulty = connect(proxy.endpoint())) {
            Phaser laterParts = new Phaser(2);
            proxy.reply(head -> {
                if (!head.contains("bytes=0-")) {
                    laterParts.arriveAndAwaitAdvance();
                }
                return null;
            });
            try (LocalFile file = faulty.open("f")) {
                assertThat(Arrays.mismatch(Files.readAllBytes(file.path()), large))
                        .isEqualTo(-1);
            }

            large[0]++;
            proxy.reply(head -> {
                if (head.contains("bytes=" + (16 << 20))) {
                    overwrite("f", large);
                }
                return null;
            });
            assertThatThrownBy(() -> faulty.open("f")).hasMessageContaining("412");
            assertThat(localFiles()).isEmpty();
        }
    }

    @Test
    void aPartCountsByTheBytesThatItHolds() throws IOException {
        byte[] bytes = noise(1 << 20);
        store.write("a", bytes);
        store.write("b", bytes);
        Extent far = extent(bytes, 1 << 19, 4096);

        part("a", bytes, far).close();
        part("b", bytes, far).close();
        assertThat(store.cached()).containsExactlyInAnyOrder("a", "b");

        try (LocalFile grown = part("b", bytes, extent(bytes, 0, 100), far)) {
            assertThat(store.cached()).containsExactly("b");
            assertThat(localFiles()).hasSize(1);
            byte[] expected = new byte[(1 << 19) + 4096];
            System.arraycopy(bytes, 0, expected, 0, 100);
            System.arraycopy(bytes, 1 << 19, expected, 1 << 19, 4096);
            assertThat(grown.path()).hasBinaryContent(expected);
        }
        part("b", bytes, extent(bytes, 8192, 1)).close();
        assertThat(localFiles()).isEmpty();
    }

    @Test
    void anExtentThatIsDamagedKeepsAZeroAtItsStartAndIsFetchedAgain() throws IOException {
        byte[] bytes = "one extent, and another".getBytes(UTF_8);
        store.write("f", "one extent, and anOther".getBytes(UTF_8));
        Extent second = extent(bytes, 12, 11);
        try (LocalFile local = part("f", bytes, extent(bytes, 0, 12))) {
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> part("f", bytes, second)).isInstanceOf(DamagedFileException.class);
            }
            assertThat(Files.readString(local.path())).startsWith("one extent, \0");
        }
    }

    @Test
    void aPartThatACleanerTookIsFetchedAfresh() throws IOException {
        byte[] bytes = noise(200);
        store.write("f", bytes);
        try (LocalFile local = part("f", bytes, extent(bytes, 0, 100))) {
            Files.delete(local.path());
        }
        try (LocalFile local = part("f", bytes, extent(bytes, 0, 100), extent(bytes, 100, 100))) {
            assertThat(local.path()).hasBinaryContent(bytes);
        }
    }

    private LocalFile part(String key, byte[] stored, Extent... extents) throws IOException {
        return store.remoteFile(key, stored.length)
                .orElseThrow()
                .part("part", path -> Files.size(Files.createFile(path)), List.of(extents));
    }

    private static Extent extent(byte[] stored, int start, int length) {
        CRC32C crc = new CRC32C();
        crc.update(stored, start, length);
        return new Extent(start, length, (int) crc.getValue(), start);
    }

    private void overwrite(String key, byte[] bytes) {
        try {
            store.write(key, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void listingsGoPastOnePage() throws IOException {
        List<String> keys =
                IntStream.range(1000, 2010).mapToObj(Integer::toString).toList();
        for (String key : keys) {
            store.write(key, noise(0));
        }

        assertThat(store.list("")).isEqualTo(keys);
    }

    @Test
    void keysAreRotatedWithoutARestartAndNeverShown() throws IOException {
        secretKey = "an-old-secret";
        assertThatThrownBy(() -> store.read("f"))
                .isInstanceOf(IOException.class)
                .hasMessageNotContaining(secretKey);

        secretKey = server.secretKey();
        assertThat(store.read("f")).isEmpty();
    }
}
