package io.shardline.lifecycle.job;

import static java.util.stream.Collectors.joining;

import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.shard.Shards;
import java.util.List;

/** Decides whether a request may run, and on which tables. */
public record JobAdmission(
        Database coordinator, Shards shards, LiveSettings live, CoordinatorIdentity identity, ForeignServers servers) {

    /** Throws if the request is bad or this coordinator must not act. Updates the foreign servers before a real run. */
    List<TablePolicy> admit(JobDefinition definition, JobRequest request) {
        request.validate();
        request.option(JobOption.SHARD).ifPresent(shards::get);
        if (!request.has(JobOption.DRY_RUN)) {
            requireIdentity(definition);
            servers.updateShards();
        }
        List<TablePolicy> all = live.tables();
        return definition
                .table(request, coordinator)
                .map(table -> List.of(policyOf(table, all)))
                .orElse(all);
    }

    /** The policy as it is now, since the configuration may have been reloaded after the run was admitted. */
    TablePolicy current(TablePolicy admitted) {
        return live.tables().stream()
                .filter(policy -> policy.name().equals(admitted.name()))
                .findFirst()
                .orElseThrow(() -> Kind.FAILED.error(
                        admitted.name() + " was taken out of the configuration while the job ran",
                        "To finish the job, put the table back and run it again"));
    }

    private void requireIdentity(JobDefinition definition) {
        if (definition.needsStore()) {
            identity.require();
        } else {
            identity.requireUnlessStoreIsDown();
        }
    }

    private TablePolicy policyOf(JobDefinition.RequestedTable table, List<TablePolicy> all) {
        return coordinator
                .get(sql -> Enrolment.policyAmong(sql, all, table.name()))
                .orElseThrow(() -> Kind.BAD_INPUT.error(
                        table.asWritten() + " is not among the configured tables",
                        "Add it under tables, or name one of: "
                                + all.stream().map(TablePolicy::name).collect(joining(", "))));
    }
}
