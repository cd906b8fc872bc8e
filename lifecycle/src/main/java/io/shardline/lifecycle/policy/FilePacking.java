package io.shardline.lifecycle.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/** Decides which neighbours share a file. */
public final class FilePacking {
    private FilePacking() {}

    /**
     * Cuts neighbours into groups that have just reached the size, and so stay under twice that. One that has the size
     * by itself stays alone.
     */
    public static <T> List<List<T>> groups(List<T> neighbours, ToLongFunction<T> bytes, long size, int mostMembers) {
        List<List<T>> groups = new ArrayList<>();
        long filled = size;
        for (T next : neighbours) {
            long more = Math.min(size, bytes.applyAsLong(next));
            if (filled >= size || more == size || groups.get(groups.size() - 1).size() == mostMembers) {
                groups.add(new ArrayList<>());
                filled = 0;
            }
            groups.get(groups.size() - 1).add(next);
            filled += more;
        }
        return groups;
    }
}
