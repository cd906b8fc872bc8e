package io.shardline.table;

import io.shardline.archiver.LabelHistory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The labels of a column that holds an enum, an array of one, or a domain over either.
 *
 * @param bare whether the column has the enum itself as its type
 * @param ordered the present labels, in the enum's order
 * @param formerNames for each remote name that the column had before a rename, how many renames its rows have had
 */
public record EnumLabels(boolean bare, List<String> ordered, LabelHistory history, Map<String, Integer> formerNames) {
    static EnumLabels of(UnderlyingType.Enumeration type) {
        return new EnumLabels(type.bare(), type.labels(), new LabelHistory(type.array(), List.of()), Map.of());
    }

    EnumLabels withOrdered(List<String> labels) {
        return new EnumLabels(bare, labels, history, formerNames);
    }

    public EnumLabels withHistory(LabelHistory other) {
        return new EnumLabels(bare, ordered, other, formerNames);
    }

    EnumLabels renamed(Map<String, String> rename, String formerName) {
        Map<String, Integer> names = new TreeMap<>(formerNames);
        names.put(formerName, history.renames().size());
        return new EnumLabels(bare, ordered, history.with(rename), names);
    }

    /** An enum never loses or reorders a value. So if it has gained none, its values can be told by their places. */
    Map<String, String> renamesByPlace(List<String> present) {
        Map<String, String> renames = new HashMap<>();
        for (int place = 0; present.size() == ordered.size() && place < present.size(); place++) {
            if (!ordered.get(place).equals(present.get(place))) {
                renames.put(ordered.get(place), present.get(place));
            }
        }
        return renames;
    }

    /** Whether another server's enum, which has these labels in this order, has been renamed as this one has. */
    public boolean agreesWith(List<String> theirs) {
        boolean hasNewLabels = history.renames().stream()
                .flatMap(rename -> rename.values().stream())
                .filter(ordered::contains)
                .allMatch(theirs::contains);
        return hasNewLabels
                && theirs.stream()
                        .filter(ordered::contains)
                        .toList()
                        .equals(ordered.stream().filter(theirs::contains).toList());
    }
}
