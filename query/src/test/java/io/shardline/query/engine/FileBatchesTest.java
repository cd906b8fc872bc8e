package io.shardline.query.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.FileInfo;
import io.shardline.query.duckdb.ParquetFile;
import io.shardline.table.Column;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FileBatchesTest {
    private static final Column KEY =
            new Column(1, "at", 1, "at#1", "bigint", true, null, Column.Generation.NONE, null);
    private static final List<ParquetFile> HOURS = IntStream.range(0, 1000)
            .mapToObj(hour -> file(hour * 3600L, hour * 3600L + 3599))
            .toList();

    private static ParquetFile file(long min, long max) {
        FileColumn key = new FileColumn(
                1, "at", "bigint", null, FileColumn.Form.NATURAL, 0, 0, "" + min, "" + max, false, null, null);
        return new ParquetFile(
                new FileInfo("t", min, Instant.EPOCH, Instant.EPOCH, 2, List.of(key), null, FileInfo.FORMAT),
                List.of(1),
                1000,
                wanted -> {
                    throw new AssertionError("Cutting batches opens no file");
                });
    }

    @Test
    void theLatestRowsOfAThousandHoursAreInABatchOfOneFile() {
        List<List<ParquetFile>> batches = FileBatches.inKeyOrder(HOURS, KEY, true);
        assertThat(batches.get(0)).containsExactly(HOURS.get(999));
        assertThat(batches).extracting(List::size).containsExactly(1, 4, 16, 64, 256, 256, 256, 147);
    }

    @Test
    void lateRowsAreSortedWithEveryHourThatTheyTouch() {
        ParquetFile late = file(3599, 7200);
        List<ParquetFile> files = new ArrayList<>(HOURS);
        files.add(late);
        assertThat(FileBatches.inKeyOrder(files, KEY, false).get(0))
                .containsExactlyInAnyOrder(HOURS.get(0), HOURS.get(1), HOURS.get(2), late);
    }
}
