package io.shardline.scheduler.monitor;

import java.util.Comparator;
import java.util.List;

/** How the installation is doing. Its state is the worst of its checks. */
public record Health(State state, List<Check> checks) {
    /** From good to bad. */
    public enum State {
        UP,
        /** Statements work, but someone should look. */
        DEGRADED,
        /** Statements on a managed table fail. */
        DOWN
    }

    /** One aspect, with a sentence for each thing that is wrong. */
    public record Check(String name, State state, List<String> problems) {
        static Check of(String name, State ifAny, List<String> problems) {
            return new Check(name, problems.isEmpty() ? State.UP : ifAny, problems);
        }
    }

    static Health of(List<Check> checks) {
        return new Health(
                checks.stream().map(Check::state).max(Comparator.naturalOrder()).orElse(State.UP), checks);
    }
}
