package io.shardline.archiver.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What holds for every store. */
abstract class StoreContract {
    @TempDir
    Path folder;

    Store store;

    /** Another handle on this test's store, with its local files under {@link #folder}. */
    abstract Store connect();

    @BeforeEach
    void openStore() {
        store = connect();
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    static byte[] noise(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }

    List<Path> localFiles() throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(path -> path.toString().endsWith(".tmp")).toList();
        }
    }

    @Test
    void aFileIsPutOpenedAndDeleted() throws IOException {
        String key = "a b/ü+%2F&=/x.parquet";
        Path scratch = Files.write(store.scratch(), noise(100));

        store.put(key, scratch);

        assertThat(scratch).doesNotExist();
        assertThat(store.cached()).isEmpty();
        assertThat(store.list("")).containsExactly(key);
        try (LocalFile file = store.open(key)) {
            assertThat(file.path()).hasBinaryContent(noise(100));
        }
        store.delete(key);
        store.delete(key);
        assertThatThrownBy(() -> store.open(key))
                .isInstanceOf(NoSuchFileException.class)
                .hasMessageContaining(key);
        assertThat(store.cached()).isEmpty();
    }

    @Test
    void smallFilesAreAlwaysReadAfresh() throws IOException {
        try (Store other = connect()) {
            assertThat(store.read("owner")).isEmpty();
            for (int size : List.of(3, 0, 5)) {
                other.write("owner", noise(size));
                assertThat(store.read("owner")).contains(noise(size));
            }
        }
    }

    @Test
    void listingsGoByPrefixAndShowNoScratch() throws IOException {
        for (String key : List.of("t/2/b", "t/1/a", "t/10/a", "tt", "u/1")) {
            store.write(key, noise(1));
        }
        Files.write(store.scratch(), noise(1));

        assertThat(store.list("")).containsExactly("t/1/a", "t/10/a", "t/2/b", "tt", "u/1");
        assertThat(store.list("t/")).containsExactly("t/1/a", "t/10/a", "t/2/b");
        assertThat(store.list("t/1")).containsExactly("t/1/a", "t/10/a");
        assertThat(store.list("none/")).isEmpty();
    }

    @Test
    void keysStayInsideTheStore() {
        for (String key : List.of("../x", "/x", "a/../../x", "")) {
            assertThatThrownBy(() -> store.read(key)).isInstanceOf(IllegalArgumentException.class);
        }
    }

    @Test
    void leftoversOfTheDeadAreSweptAndThoseOfTheLivingAreNot() throws IOException {
        Path living = Files.write(store.scratch(), noise(1));
        Path dead = Files.createDirectory(living.getParent().resolveSibling("shardline-dead"));
        Files.write(dead.resolve("half.tmp"), noise(1));
        Files.createFile(dead.resolveSibling("shardline-dead.lock"));

        connect().close();

        assertThat(localFiles()).containsExactly(living);
        store.close();
        assertThat(dead.getParent()).isEmptyDirectory();
    }
}
