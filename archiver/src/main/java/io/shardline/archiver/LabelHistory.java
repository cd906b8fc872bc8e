package io.shardline.archiver;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How the labels of an enum column have been renamed. A file keeps the history that its column had when it was written,
 * so what has been added since tells what its labels stand for. It holds no oid, and so outlives a dump.
 *
 * @param array whether the column holds arrays of the enum
 * @param renames oldest first; each gives new labels for old ones, all at once
 */
public record LabelHistory(boolean array, List<Map<String, String>> renames) {
    public LabelHistory with(Map<String, String> rename) {
        List<Map<String, String>> all = new ArrayList<>(renames);
        all.add(new TreeMap<>(rename));
        return new LabelHistory(array, List.copyOf(all));
    }

    /** Whether {@code later} begins with all of {@code earlier}. Null stands for no renames. */
    public static boolean continues(@Nullable LabelHistory later, @Nullable LabelHistory earlier) {
        return earlier == null
                || (later != null
                        && later.renames.size() >= earlier.renames.size()
                        && later.renames.subList(0, earlier.renames.size()).equals(earlier.renames));
    }

    /** What brings text that was stored under one history up to the other. Null stands for no renames. */
    public static Relabelling between(@Nullable LabelHistory stored, @Nullable LabelHistory present) {
        if (!continues(present, stored)) {
            throw new IllegalArgumentException("A file has enum labels that were renamed in another table or catalog");
        }
        return present == null ? Relabelling.NONE : present.after(stored == null ? 0 : stored.renames.size());
    }

    /** What all the renames after the first {@code count} amount to. */
    public Relabelling after(int count) {
        Map<String, String> labels = new TreeMap<>();
        for (Map<String, String> rename : renames.subList(count, renames.size())) {
            labels.replaceAll((stored, label) -> rename.getOrDefault(label, label));
            rename.forEach(labels::putIfAbsent);
        }
        labels.entrySet().removeIf(entry -> entry.getKey().equals(entry.getValue()));
        return new Relabelling(labels, array);
    }
}
