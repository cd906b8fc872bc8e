package io.shardline.ingest;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.Optional;

/** Finds the table that a request names. A table that is new in the settings, or was altered, is caught up first. */
public final class IngestTargetFinder {
    private final Database coordinator;
    private final LiveSettings live;
    private final Enrolment enrolment;
    private final SchemaFollower follower;

    public IngestTargetFinder(Database coordinator, LiveSettings live, Enrolment enrolment, SchemaFollower follower) {
        this.coordinator = coordinator;
        this.live = live;
        this.enrolment = enrolment;
        this.follower = follower;
    }

    IngestTarget named(String name) {
        Optional<IngestTarget> known = coordinator.get(sql -> ifCurrent(sql, name));
        if (known.isPresent()) {
            return known.get();
        }
        ManagedTable table = follower.catchUp(enrolment.ensure(policyOf(name)));
        return coordinator.get(sql -> IngestTarget.of(sql, table));
    }

    TablePolicy policyOf(String name) {
        List<TablePolicy> policies = live.tables();
        return coordinator
                .get(sql -> Enrolment.policyAmong(sql, policies, name))
                .orElseThrow(() -> Kind.BAD_INPUT.error(
                        name + " is no managed table",
                        "The configuration lists "
                                + policies.stream().map(TablePolicy::name).toList()));
    }

    private static Optional<IngestTarget> ifCurrent(Sql sql, String name) {
        CoordinatorIdentity.requireSameDatabase(sql);
        return ManagedTable.named(sql, name)
                .filter(table -> table.row().current())
                .map(table -> IngestTarget.of(sql, table));
    }
}
