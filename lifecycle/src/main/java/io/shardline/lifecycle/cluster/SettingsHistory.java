package io.shardline.lifecycle.cluster;

import io.shardline.catalog.SettingsDocument;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.SettingsVersions.Published;
import io.shardline.catalog.SettingsVersions.SeenFile;
import io.shardline.catalog.sql.Sql;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Decides from the catalog's history whether a file holds an edit or is merely out of date. */
record SettingsHistory(List<Published> versions, List<SeenFile> files) {
    /**
     * A file as a process has read it.
     *
     * @param source the node's name and the file's path
     */
    record Offer(String source, SettingsDocument content, Instant modified) {}

    /**
     * What follows from an offer.
     *
     * @param wanted the settings that are in force afterwards
     * @param fileVersion the version that the file has caught up with
     */
    record Outcome(SettingsDocument wanted, long fileVersion) {}

    static SettingsHistory read(Sql sql, SettingsVersions section) {
        return new SettingsHistory(section.all(sql), section.seenFiles(sql));
    }

    Optional<SeenFile> seen(String source) {
        return files.stream().filter(file -> file.source().equals(source)).findFirst();
    }

    boolean everListed(String entry) {
        return versions.stream().anyMatch(version -> version.content().entries().containsKey(entry));
    }

    SettingsDocument latest() {
        return versions.isEmpty() ? SettingsDocument.EMPTY : last().content();
    }

    long latestVersion() {
        return versions.isEmpty() ? 0 : last().version();
    }

    Outcome judge(Offer offer, boolean othersServe) {
        if (versions.isEmpty()) {
            return new Outcome(offer.content(), 0);
        }
        return seen(offer.source())
                .map(before -> judgeKnown(offer, before))
                .orElseGet(() -> judgeNew(offer, othersServe));
    }

    private Outcome judgeKnown(Offer offer, SeenFile before) {
        if (before.content().equals(offer.content())) {
            return new Outcome(latest(), before.version());
        }
        // A file that receives another node's edit late must not undo the edits that came after that one.
        return versionOf(offer.content())
                .filter(version ->
                        version > before.version() && !before.content().equals(latest()))
                .map(version -> new Outcome(latest(), version))
                .orElseGet(() -> new Outcome(latest().withEdit(before.content(), offer.content()), latestVersion()));
    }

    /** A container may get a new name at each start, so there only the file's time tells a revert from a stale copy. */
    private Outcome judgeNew(Offer offer, boolean othersServe) {
        Optional<Long> known = versionOf(offer.content())
                .or(() -> files.stream()
                        .filter(file -> file.content().equals(offer.content()))
                        .map(SeenFile::version)
                        .findFirst());
        boolean reverted = !othersServe && offer.modified().isAfter(last().at());
        if (known.isPresent() && !reverted) {
            return new Outcome(latest(), known.get());
        }
        return new Outcome(offer.content(), latestVersion());
    }

    private Optional<Long> versionOf(SettingsDocument file) {
        return versions.stream()
                .filter(version ->
                        version.content().equals(file) || version.file().equals(file))
                .map(Published::version)
                .max(Long::compare);
    }

    private Published last() {
        return versions.get(versions.size() - 1);
    }
}
