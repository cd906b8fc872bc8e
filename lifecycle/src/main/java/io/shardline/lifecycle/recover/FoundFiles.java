package io.shardline.lifecycle.recover;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.FileInfo;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.schema.TableNote;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What the store has for a table.
 *
 * @param all the readable files that the catalog did not know
 * @param newest the last file written for each range
 * @param unreadable the reason, by key
 */
record FoundFiles(String folder, TableNote note, List<Found> all, List<Found> newest, Map<String, String> unreadable) {
    record Found(String key, long bytes, long crc, FileInfo info) {
        TimeRange range() {
            return new TimeRange(info.from(), info.to());
        }
    }

    /** {@code source} names the folder, where several could be meant. */
    static FoundFiles in(Site site, String name, @Nullable ManagedTable table, @Nullable String source) {
        // Other jobs may delete or add files during the listing, so the catalog is asked before and after it.
        Set<String> known = new HashSet<>(knownNames(site, table));
        List<String> keys = site.store().use(store -> store.list(""));
        known.addAll(knownNames(site, table));
        Map<String, TableNote> notes = new TreeMap<>();
        keys.stream()
                .filter(key -> key.endsWith("/" + TableNote.FILE))
                .forEach(key -> site.store()
                        .read(key)
                        .ifPresent(json ->
                                notes.put(key.substring(0, key.lastIndexOf('/')), Json.read(json, TableNote.class))));
        notes.keySet().removeIf(folder -> keys.stream().noneMatch(key -> isFileIn(folder, key)));
        String folder = choose(site, name, table, source, notes);
        List<Found> files = new ArrayList<>();
        Map<String, String> unreadable = new TreeMap<>();
        for (String key : keys.stream()
                .filter(key -> isFileIn(folder, key) && !known.contains(key))
                .toList()) {
            try (LocalFile local = site.store().use(store -> store.open(key))) {
                files.add(new Found(
                        key, Files.size(local.path()), Verifier.crc(local.path()), FileInfo.read(local.path())));
            } catch (IOException e) {
                unreadable.put(key, String.valueOf(e.getMessage()));
            }
        }
        // An older file must not stand in for a damaged one.
        Set<String> doubtful =
                unreadable.keySet().stream().map(FoundFiles::withoutRandomPart).collect(toSet());
        NavigableMap<Instant, Found> newest = new TreeMap<>();
        files.stream()
                .filter(file -> !doubtful.contains(withoutRandomPart(file.key())))
                .sorted(Comparator.comparingLong(file -> -file.info().segmentId()))
                .forEach(file -> {
                    Map.Entry<Instant, Found> before =
                            newest.lowerEntry(file.range().end());
                    if (before == null || !before.getValue().range().overlaps(file.range())) {
                        newest.put(file.range().start(), file);
                    }
                });
        return new FoundFiles(
                folder, requireNonNull(notes.get(folder)), files, List.copyOf(newest.values()), unreadable);
    }

    private static List<String> knownNames(Site site, @Nullable ManagedTable table) {
        return table == null
                ? List.of()
                : site.coordinator().get(sql -> Segments.all(sql, table.id())).stream()
                        .map(Segment::name)
                        .toList();
    }

    private static String choose(
            Site site,
            String name,
            @Nullable ManagedTable table,
            @Nullable String source,
            Map<String, TableNote> notes) {
        List<String> matching = notes.entrySet().stream()
                .filter(note -> source == null
                        ? note.getValue().table().equals(name)
                        : note.getKey().equals(source.replaceAll("^/|/$", "")))
                .map(Map.Entry::getKey)
                .toList();
        if (source == null && table != null && notes.containsKey(PartitionCreator.folderOf(site, table))) {
            return PartitionCreator.folderOf(site, table);
        }
        if (matching.size() != 1) {
            throw Kind.BAD_INPUT.error(
                    "The store has %d folders for %s".formatted(matching.size(), source == null ? name : source),
                    notes.isEmpty()
                            ? "Check archive.store"
                            : "Name one with --source: "
                                    + notes.entrySet().stream()
                                            .map(note -> note.getKey() + " ("
                                                    + note.getValue().table() + ")")
                                            .collect(joining(", ")));
        }
        return matching.get(0);
    }

    private static boolean isFileIn(String folder, String key) {
        return key.startsWith(folder + "/") && key.endsWith(".parquet");
    }

    private static String withoutRandomPart(String key) {
        return key.substring(0, key.lastIndexOf('_') + 1);
    }
}
