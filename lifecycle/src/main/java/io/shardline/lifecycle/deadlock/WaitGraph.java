package io.shardline.lifecycle.deadlock;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Segment;
import io.shardline.lifecycle.deadlock.LockWait.Backend;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Who waits for whom, over all servers. The same waits give the same victims on every node. */
final class WaitGraph {
    /** A session id is its start time and its process id, in hexadecimal. */
    private static final Pattern SESSION = Pattern.compile(LockWait.FOR_SESSION + "\\p{XDigit}+\\.(\\p{XDigit}{1,8})");

    /** The newest wait, as in PostgreSQL. But a late insert goes first, since the gateway can give it the right error. */
    private static final Comparator<LockWait> VICTIM_FIRST = Comparator.comparing(WaitGraph::isLateInsert)
            .thenComparing(LockWait::since)
            .thenComparing(wait -> wait.waiter().server())
            .thenComparing(wait -> wait.waiter().pid())
            .thenComparing(wait -> wait.blocker().pid())
            .reversed();

    private final Collection<LockWait> waits;
    private final Map<Integer, String> requests;

    /** {@code requests} has the names of the coordinator's sessions that work for an ingest request, by process id. */
    WaitGraph(Collection<LockWait> waits, Map<Integer, String> requests) {
        this.waits = waits;
        this.requests = requests;
    }

    /** The waits to cancel so that no cycle is left. We may cancel only backends of our own role. */
    List<LockWait> victims() {
        // A server ends a cycle among its own backends by itself, and with a better error than we can cause.
        List<LockWait> left = new ArrayList<>(waits);
        left.removeAll(inCycles(left, backend -> backend.server() + " " + backend.pid()));
        List<LockWait> victims = new ArrayList<>();
        while (true) {
            Optional<LockWait> victim = inCycles(left, this::transactionOf).stream()
                    .filter(wait -> wait.waiter().spansServers())
                    .min(VICTIM_FIRST);
            if (victim.isEmpty()) {
                return victims;
            }
            victims.add(victim.get());
            String ended = transactionOf(victim.get().waiter());
            left.removeIf(wait -> transactionOf(wait.waiter()).equals(ended));
        }
    }

    /** Whom a backend works for, in words that also serve the log. */
    String transactionOf(Backend backend) {
        if (backend.name().startsWith(LockWait.FOR_REQUEST)) {
            return backend.name();
        }
        Matcher session = SESSION.matcher(backend.name());
        if (session.matches()) {
            return onCoordinator(Integer.parseUnsignedInt(session.group(1), 16));
        }
        return backend.server().equals(Segment.LOCAL)
                ? onCoordinator(backend.pid())
                : "pid " + backend.pid() + " of shard " + backend.server();
    }

    private static boolean isLateInsert(LockWait wait) {
        return wait.waiter().server().equals(Segment.LOCAL)
                && wait.waiter().name().startsWith(LockWait.FOR_SESSION);
    }

    private String onCoordinator(int pid) {
        return requests.getOrDefault(pid, "pid " + pid + " of the coordinator");
    }

    private static List<LockWait> inCycles(List<LockWait> waits, Function<Backend, String> node) {
        Map<String, Set<String>> blockers = waits.stream()
                .collect(groupingBy(
                        wait -> node.apply(wait.waiter()), mapping(wait -> node.apply(wait.blocker()), toSet())));
        Map<String, Set<String>> reached = new HashMap<>();
        return waits.stream()
                .filter(wait -> reached.computeIfAbsent(node.apply(wait.blocker()), start -> reachable(blockers, start))
                        .contains(node.apply(wait.waiter())))
                .toList();
    }

    private static Set<String> reachable(Map<String, Set<String>> blockers, String start) {
        Set<String> seen = new HashSet<>(Set.of(start));
        Deque<String> next = new ArrayDeque<>(seen);
        while (!next.isEmpty()) {
            blockers.getOrDefault(next.remove(), Set.of()).stream()
                    .filter(seen::add)
                    .forEach(next::add);
        }
        return seen;
    }
}
