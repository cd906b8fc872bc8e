package io.shardline.lifecycle.recover;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.FileInfo;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.schema.TableNote;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveStore;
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

/** Searches the store for a table's files that the catalog does not know. It only reads. */
public record FileFinder(Database coordinator, ArchiveStore store, String installation) {
    /** {@code source} names the folder, where several could be meant. The table is null if it is not enrolled. */
    FoundFiles find(String name, @Nullable ManagedTable table, @Nullable String source) {
        // Other jobs may delete or add files during the listing, so the catalog is asked before and after it.
        Set<String> known = new HashSet<>(knownNames(table));
        List<String> keys = store.use(files -> files.list(""));
        known.addAll(knownNames(table));
        Map<String, TableNote> notes = notesByFolder(keys);
        String folder = choose(name, table, source, notes);
        List<FoundFiles.Found> files = new ArrayList<>();
        Map<String, String> unreadable = new TreeMap<>();
        for (String key : keys) {
            if (!isFileIn(folder, key) || known.contains(key)) {
                continue;
            }
            try (LocalFile local = store.use(stored -> stored.open(key))) {
                files.add(new FoundFiles.Found(
                        key, Files.size(local.path()), Verifier.crc(local.path()), FileInfo.read(local.path())));
            } catch (IOException e) {
                unreadable.put(key, String.valueOf(e.getMessage()));
            }
        }
        return new FoundFiles(
                folder, requireNonNull(notes.get(folder)), files, newest(files, unreadable.keySet()), unreadable);
    }

    /** Only folders that have files count. */
    private Map<String, TableNote> notesByFolder(List<String> keys) {
        Map<String, TableNote> notes = new TreeMap<>();
        for (String key : keys) {
            if (key.endsWith("/" + TableNote.FILE)) {
                String folder = key.substring(0, key.lastIndexOf('/'));
                store.read(key).ifPresent(json -> notes.put(folder, Json.read(json, TableNote.class)));
            }
        }
        notes.keySet().removeIf(folder -> keys.stream().noneMatch(key -> isFileIn(folder, key)));
        return notes;
    }

    /** A range with an unreadable file gets none, because an older file must not stand in for a damaged one. */
    private static List<FoundFiles.Found> newest(List<FoundFiles.Found> files, Set<String> unreadable) {
        Set<String> doubtful =
                unreadable.stream().map(FileFinder::withoutRandomPart).collect(toSet());
        List<FoundFiles.Found> latestFirst = files.stream()
                .filter(file -> !doubtful.contains(withoutRandomPart(file.key())))
                .sorted(Comparator.comparingLong(file -> -file.info().segmentId()))
                .toList();
        NavigableMap<Instant, FoundFiles.Found> newest = new TreeMap<>();
        for (FoundFiles.Found file : latestFirst) {
            Map.Entry<Instant, FoundFiles.Found> before =
                    newest.lowerEntry(file.range().end());
            if (before == null || !before.getValue().range().overlaps(file.range())) {
                newest.put(file.range().start(), file);
            }
        }
        return List.copyOf(newest.values());
    }

    private List<String> knownNames(@Nullable ManagedTable table) {
        return table == null
                ? List.of()
                : coordinator.get(sql -> Segments.all(sql, table.id())).stream()
                        .map(Segment::name)
                        .toList();
    }

    private String choose(
            String name, @Nullable ManagedTable table, @Nullable String source, Map<String, TableNote> notes) {
        List<String> matching = notes.entrySet().stream()
                .filter(note -> source == null
                        ? note.getValue().table().equals(name)
                        : note.getKey().equals(source.replaceAll("^/|/$", "")))
                .map(Map.Entry::getKey)
                .toList();
        if (source == null && table != null && notes.containsKey(table.folderIn(installation))) {
            return table.folderIn(installation);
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
