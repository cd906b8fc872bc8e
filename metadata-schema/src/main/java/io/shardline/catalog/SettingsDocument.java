package io.shardline.catalog;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/** Settings as the catalog stores them: entries such as "shard s1", in order, each with its keys and their values. */
public record SettingsDocument(Map<String, Map<String, String>> entries) {
    public static final SettingsDocument EMPTY = new SettingsDocument(Map.of());

    public Map<String, String> entry(String name) {
        return entries.getOrDefault(name, Map.of());
    }

    public SettingsDocument with(String name, Map<String, String> entry) {
        Map<String, Map<String, String>> changed = new LinkedHashMap<>(entries);
        changed.put(name, entry);
        return new SettingsDocument(changed);
    }

    /** This document with the changes that turned {@code before} into {@code after}, and no others. */
    public SettingsDocument withEdit(SettingsDocument before, SettingsDocument after) {
        Map<String, Map<String, String>> merged = new LinkedHashMap<>();
        for (String name : keysOf(after.entries, entries)) {
            Map<String, String> edited = after.entries.get(name);
            Map<String, String> present = entries.get(name);
            if (Objects.equals(edited, before.entries.get(name))) {
                merged.compute(name, (key, none) -> present);
            } else if (edited != null) {
                merged.put(
                        name,
                        present == null ? edited : merge(present, before.entries.getOrDefault(name, present), edited));
            }
        }
        return new SettingsDocument(merged);
    }

    /** Names each entry that only one of the two has, and each key whose values differ. It shows no values. */
    public List<String> differencesFrom(SettingsDocument other) {
        List<String> differences = new ArrayList<>();
        for (String name : keysOf(entries, other.entries)) {
            if (!entries.containsKey(name) || !other.entries.containsKey(name)) {
                differences.add(name);
                continue;
            }
            keysOf(entry(name), other.entry(name)).stream()
                    .filter(key -> !Objects.equals(
                            entry(name).get(key), other.entry(name).get(key)))
                    .forEach(key -> differences.add(name + ": " + key));
        }
        return differences;
    }

    private static Map<String, String> merge(
            Map<String, String> present, Map<String, String> before, Map<String, String> after) {
        Map<String, String> merged = new TreeMap<>(present);
        keysOf(before, after).stream()
                .filter(key -> !Objects.equals(before.get(key), after.get(key)))
                .forEach(key -> merged.compute(key, (name, old) -> after.get(key)));
        return merged;
    }

    private static Set<String> keysOf(Map<String, ?> first, Map<String, ?> second) {
        Set<String> keys = new LinkedHashSet<>(first.keySet());
        keys.addAll(second.keySet());
        return keys;
    }
}
