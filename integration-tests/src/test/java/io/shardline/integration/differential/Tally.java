package io.shardline.integration.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What a run did and found. */
final class Tally {
    private final Map<String, Integer> counts = new TreeMap<>();
    private final List<String> differences = new ArrayList<>();

    synchronized void count(String what) {
        counts.merge(what, 1, Integer::sum);
    }

    synchronized int of(String what) {
        return counts.getOrDefault(what, 0);
    }

    /** The share of the first among the two, in percent. */
    int share(String what, String other) {
        return 100 * of(what) / Math.max(1, of(what) + of(other));
    }

    void differs(String report) {
        System.out.println("DIFFERENCE " + report);
        differences.add(report);
    }

    List<String> differences() {
        return differences;
    }

    @Override
    public synchronized String toString() {
        return differences.size() + " differences; " + counts;
    }
}
