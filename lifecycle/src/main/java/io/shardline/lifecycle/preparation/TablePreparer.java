package io.shardline.lifecycle.preparation;

import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Finds a policy's table and hands it to a planner. If the table must first be enrolled, or its schema followed, the plan
 * begins with a preparation that does so. A dry run skips that, and so may meet a table that is not enrolled.
 */
public final class TablePreparer {
    private final Database coordinator;
    private final Enrolment enrolment;
    private final SchemaFollower follower;

    public TablePreparer(Database coordinator, Enrolment enrolment, SchemaFollower follower) {
        this.coordinator = coordinator;
        this.enrolment = enrolment;
        this.follower = follower;
    }

    /** Fails if the table cannot be managed. */
    public Plan managed(TablePolicy policy, Function<ManagedTable, Plan> planner, Supplier<Plan> ifNotEnrolled) {
        long root = coordinator.get(sql -> Enrolment.check(sql, policy));
        return enrolled(policy, root, readable(planner), ifNotEnrolled);
    }

    public Plan evenIfRefused(TablePolicy policy, BiFunction<ManagedTable, UnsupportedFeatures, Plan> planner) {
        return evenIfRefused(policy, planner, () -> Plan.NOTHING);
    }

    /**
     * Also accepts a managed table that has gained features which we refuse. If the planner is given any, it must take no
     * rows from the coordinator to a shard or into the archive.
     */
    public Plan evenIfRefused(
            TablePolicy policy,
            BiFunction<ManagedTable, UnsupportedFeatures, Plan> planner,
            Supplier<Plan> ifNotEnrolled) {
        Optional<ManagedTable> known = named(policy);
        if (known.isEmpty()) {
            return managed(policy, table -> planner.apply(table, refusalsOf(table)), ifNotEnrolled);
        }
        UnsupportedFeatures refusals = refusalsOf(known.get());
        coordinator.run(sql -> Enrolment.checkSettings(sql, known.get().row().root(), known, policy));
        Function<ManagedTable, Plan> rest = readable(table -> planner.apply(table, refusals));
        return refusals.any() || policy.keys().isEmpty()
                ? followed(known.get(), rest)
                : enrolled(policy, known.get().row().root(), rest, ifNotEnrolled);
    }

    /** As {@link #managed}, but a managed table that is refused for any reason goes to {@code ifRefused}, with the reason. */
    public Plan managedOrRefused(
            TablePolicy policy,
            Function<ManagedTable, Plan> planner,
            Supplier<Plan> ifNotEnrolled,
            BiFunction<ManagedTable, ShardlineException, Plan> ifRefused) {
        long root;
        try {
            root = coordinator.get(sql -> Enrolment.check(sql, policy));
        } catch (ShardlineException e) {
            Optional<ManagedTable> known = e.kind() == Kind.REFUSED ? named(policy) : Optional.empty();
            return followed(known.orElseThrow(() -> e), table -> ifRefused.apply(table, e));
        }
        return enrolled(policy, root, table -> ifReadable(table, planner, ifRefused), ifNotEnrolled);
    }

    private Plan enrolled(
            TablePolicy policy, long root, Function<ManagedTable, Plan> planner, Supplier<Plan> ifNotEnrolled) {
        Optional<ManagedTable> known = policy.keys().isEmpty() ? byRoot(root) : Optional.empty();
        if (known.isPresent()) {
            return followed(known.get(), planner);
        }
        // Enrolment also adds the keys that the policy has gained since.
        return Plan.after(
                "enrol " + policy.name(),
                () -> enrolment.ensure(policy),
                () -> byRoot(root).map(table -> followed(table, planner)).orElseGet(ifNotEnrolled));
    }

    private Plan followed(ManagedTable seen, Function<ManagedTable, Plan> planner) {
        if (seen.row().current() && !seen.row().isBehind()) {
            return planner.apply(seen);
        }
        return Plan.after(
                "follow the schema of " + seen.name(),
                () -> follower.catchUp(seen),
                () -> planner.apply(coordinator.get(sql -> ManagedTable.byId(sql, seen.id()))));
    }

    private static Function<ManagedTable, Plan> readable(Function<ManagedTable, Plan> planner) {
        return table -> {
            table.requireReadable();
            return planner.apply(table);
        };
    }

    /** Following the schema can show that a table's stored values have lost their meaning. */
    private static Plan ifReadable(
            ManagedTable table,
            Function<ManagedTable, Plan> planner,
            BiFunction<ManagedTable, ShardlineException, Plan> ifRefused) {
        try {
            table.requireReadable();
        } catch (ShardlineException e) {
            return ifRefused.apply(table, e);
        }
        return planner.apply(table);
    }

    private UnsupportedFeatures refusalsOf(ManagedTable table) {
        return coordinator.get(sql -> UnsupportedFeatures.find(sql, table.row().root(), table.name()));
    }

    private Optional<ManagedTable> named(TablePolicy policy) {
        return coordinator.get(sql -> ManagedTable.named(sql, policy.name()));
    }

    private Optional<ManagedTable> byRoot(long root) {
        return coordinator.get(sql -> TableRow.byRoot(sql, root)).map(ManagedTable::of);
    }
}
