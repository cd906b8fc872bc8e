package io.shardline.table.archive;

import io.shardline.catalog.TimeRange;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;

/** What a foreign table on the gateway's server stands for. Its remote name is all that the gateway is told. */
public sealed interface ArchiveRun {
    /** The remote schema of all such tables. */
    String SCHEMA = "archive";

    String SERVER = "shardline_gateway";

    int tableId();

    String remoteName();

    /** Adjacent archived partitions, with their late rows. */
    record Archived(int tableId, TimeRange range) implements ArchiveRun {
        @Override
        public String remoteName() {
            return tableId + " " + range.start() + " " + range.end();
        }
    }

    /** One file that is not in use yet, read to prove that the coordinator can. */
    record Staged(int tableId, long segmentId) implements ArchiveRun {
        @Override
        public String remoteName() {
            return tableId + " " + segmentId;
        }
    }

    static Optional<ArchiveRun> parse(String remoteName) {
        String[] parts = remoteName.split(" ", -1);
        try {
            return switch (parts.length) {
                case 2 -> Optional.of(new Staged(Integer.parseInt(parts[0]), Long.parseLong(parts[1])));
                case 3 ->
                    Optional.of(new Archived(
                            Integer.parseInt(parts[0]),
                            new TimeRange(Instant.parse(parts[1]), Instant.parse(parts[2]))));
                default -> Optional.empty();
            };
        } catch (NumberFormatException | DateTimeParseException e) {
            return Optional.empty();
        }
    }
}
