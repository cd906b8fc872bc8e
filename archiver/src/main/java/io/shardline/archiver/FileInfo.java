package io.shardline.archiver;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a file says about itself in its footer; the catalog keeps a copy.
 *
 * @param shares null if it holds a single partition
 */
public record FileInfo(
        String table,
        long segmentId,
        Instant from,
        Instant to,
        long rows,
        List<FileColumn> columns,
        @Nullable Shares shares) {
    private static final String FORMAT_KEY = "shardline.format";
    private static final String FORMAT = "1";
    private static final String INFO_KEY = "shardline.info";
    private static final JsonMapper JSON = JsonMapper.builder()
            .changeDefaultPropertyInclusion(rule -> rule.withValueInclusion(JsonInclude.Include.NON_NULL))
            .build();

    /** The start of each partition in a shared file, in microseconds since 1970, and its number of rows. */
    public record Shares(List<Long> starts, List<Long> rows) {}

    /** One of the partitions that a file holds. */
    public record Share(Instant from, Instant to, long rows) {}

    public FileInfo {
        columns = List.copyOf(columns);
    }

    /** The partitions that the file holds, in time order. */
    public List<Share> partitions() {
        if (shares == null) {
            return List.of(new Share(from, to, rows));
        }
        List<Instant> starts = shares.starts().stream()
                .map(micros -> Instant.EPOCH.plus(micros, ChronoUnit.MICROS))
                .toList();
        List<Long> counts = shares.rows();
        return IntStream.range(0, starts.size())
                .mapToObj(i -> new Share(starts.get(i), i + 1 < starts.size() ? starts.get(i + 1) : to, counts.get(i)))
                .toList();
    }

    /** The rows of the partitions that start within these times. */
    public long rowsBetween(Instant start, Instant end) {
        return partitions().stream()
                .filter(share -> !share.from().isBefore(start) && share.from().isBefore(end))
                .mapToLong(Share::rows)
                .sum();
    }

    public static FileInfo read(Path file) throws IOException {
        try (ArchiveFile archive = ArchiveFile.open(file)) {
            return archive.info();
        }
    }

    public static FileInfo fromJson(String json) {
        return JSON.readValue(json, FileInfo.class);
    }

    public String toJson() {
        return JSON.writeValueAsString(this);
    }

    Map<String, String> toFooter() {
        return Map.of(FORMAT_KEY, FORMAT, INFO_KEY, toJson());
    }

    static FileInfo fromFooter(Map<String, String> footer) throws IOException {
        String json = footer.get(INFO_KEY);
        if (json == null) {
            throw new IOException("Shardline did not write it");
        }
        if (!FORMAT.equals(footer.get(FORMAT_KEY))) {
            throw new IOException("it has format " + footer.get(FORMAT_KEY) + "; this version reads format " + FORMAT);
        }
        return fromJson(json);
    }
}
