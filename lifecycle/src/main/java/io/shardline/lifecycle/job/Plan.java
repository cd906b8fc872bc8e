package io.shardline.lifecycle.job;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What a job has left to do for one table. Making a plan changes nothing; the {@link ReconcileLoop} carries it out. */
public sealed interface Plan {
    Steps NOTHING = of(List.of());

    static Steps of(List<JobStep> steps) {
        return new Steps(List.copyOf(steps), List.of(), Map.of(), List.of(), Optional::empty);
    }

    static Steps of(JobStep step) {
        return of(List.of(step));
    }

    static Plan after(String preparation, Runnable work, Supplier<Plan> rest) {
        return new Preparation(preparation, work, rest);
    }

    /** This plan, with a change to the steps that follow its preparations. */
    Plan map(UnaryOperator<Steps> change);

    /**
     * A step that brings the catalog up to date, such as enrolling the table, and on whose result the rest of the plan
     * depends. If it fails, the table's plan has failed. It is not counted. A dry run skips it, and plans the rest from
     * the catalog as it is.
     */
    record Preparation(String name, Runnable work, Supplier<Plan> rest) implements Plan {
        @Override
        public Plan map(UnaryOperator<Steps> change) {
            return new Preparation(name, work, () -> rest.get().map(change));
        }
    }

    /**
     * The steps that can run now.
     *
     * @param later what will follow them, which a dry run prints too
     * @param counts figures to add to the summary
     * @param notes sentences for the summary
     * @param whyIdle why there is nothing to do; only a table's first plan is asked, as later ones are empty once the work
     *     is done
     */
    record Steps(
            List<JobStep> steps,
            List<String> later,
            Map<String, Long> counts,
            List<String> notes,
            Supplier<Optional<String>> whyIdle)
            implements Plan {

        @Override
        public Plan map(UnaryOperator<Steps> change) {
            return change.apply(this);
        }

        public Steps plus(List<JobStep> more) {
            return new Steps(concat(steps, more), later, counts, notes, whyIdle);
        }

        public Steps followedBy(List<String> lines) {
            return new Steps(steps, concat(later, lines), counts, notes, whyIdle);
        }

        public Steps counting(String what, long howMany) {
            Map<String, Long> more = new LinkedHashMap<>(counts);
            more.merge(what, howMany, Long::sum);
            return new Steps(steps, later, more, notes, whyIdle);
        }

        public Steps noting(String sentence) {
            return new Steps(steps, later, counts, concat(notes, List.of(sentence)), whyIdle);
        }

        /** Gives the plan an explanation if it has no steps so far. */
        public Steps ifIdle(Supplier<Optional<String>> explanation) {
            return steps.isEmpty() ? new Steps(steps, later, counts, notes, explanation) : this;
        }

        private static <T> List<T> concat(List<T> first, List<T> second) {
            return Stream.concat(first.stream(), second.stream()).toList();
        }
    }
}
