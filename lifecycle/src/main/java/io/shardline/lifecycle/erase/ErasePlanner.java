package io.shardline.lifecycle.erase;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.util.List;
import java.util.Optional;

/** Checks the user's condition, and hands it to an {@link Erasure}. */
public final class ErasePlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        String where = pass.request().required(JobOption.WHERE);
        Optional<ManagedTable> found = pass.tableEvenIfRefused(policy);
        if (found.isEmpty()) {
            return List.of();
        }
        ManagedTable table = found.get();
        pass.site().coordinator().run(new ErasureCondition(table, where)::check);
        UnsupportedFeatures refusals = pass.refusals(table);
        if (refusals.isPublished()) {
            pass.note("Subscribers of " + table.name()
                    + " are not told of rows erased on shards or in files: erase them there too");
        }
        return new Erasure(pass, policy, table, "(" + where + "\n)" + bounds(pass.request(), table), refusals.any())
                .tasks();
    }

    /** The request's range need not end where partitions do. */
    private static String bounds(JobRequest request, ManagedTable table) {
        String time = table.shape().keyType().asTime(ident(table.shape().key().name()));
        return request.option(JobOption.FROM)
                        .map(from -> " AND " + time + " >= " + literal(from))
                        .orElse("")
                + request.option(JobOption.TO)
                        .map(to -> " AND " + time + " < " + literal(to))
                        .orElse("");
    }
}
