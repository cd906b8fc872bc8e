package io.shardline.archiver;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/** What a file says about itself in its footer; the catalog keeps a copy. */
public record FileInfo(String table, long segmentId, Instant from, Instant to, long rows, List<FileColumn> columns) {
    private static final String FORMAT_KEY = "shardline.format";
    private static final String FORMAT = "1";
    private static final String INFO_KEY = "shardline.info";
    private static final JsonMapper JSON = JsonMapper.builder()
            .changeDefaultPropertyInclusion(rule -> rule.withValueInclusion(JsonInclude.Include.NON_NULL))
            .build();

    public FileInfo {
        columns = List.copyOf(columns);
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
