package io.shardline.lifecycle.jobs;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.table.ManagedTable;
import io.shardline.lifecycle.table.Refusals;
import java.util.List;
import java.util.Optional;

/** Checks the user's condition, and hands it to an {@link Erasure}. */
final class ErasePlan implements Plan {
    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        String where = pass.request().required(Option.WHERE);
        Optional<ManagedTable> found = pass.tableEvenIfRefused(policy);
        if (found.isEmpty()) {
            return List.of();
        }
        ManagedTable table = found.get();
        pass.site().coordinator().run(new ErasureCondition(table, where)::check);
        Refusals refusals = pass.refusals(table);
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
        return request.option(Option.FROM)
                        .map(from -> " AND " + time + " >= " + literal(from))
                        .orElse("")
                + request.option(Option.TO)
                        .map(to -> " AND " + time + " < " + literal(to))
                        .orElse("");
    }
}
