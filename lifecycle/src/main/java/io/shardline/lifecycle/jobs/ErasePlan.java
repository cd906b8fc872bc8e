package io.shardline.lifecycle.jobs;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.sql.DatabaseException;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.List;

/** Checks the user's condition, and hands it to an {@link Erasure}. */
final class ErasePlan implements Plan {
    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        String where = pass.request().required(Option.WHERE);
        Sql.requireOneStatement("SELECT " + where, "The condition");
        return pass.table(policy)
                .map(table -> {
                    checkCondition(pass, table, where);
                    return new Erasure(pass, policy, table, "(" + where + "\n)" + bounds(pass.request(), table))
                            .tasks();
                })
                .orElse(List.of());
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

    /** As a whole WHERE clause, so that a stray parenthesis cannot reach beyond the range. */
    private static void checkCondition(Pass pass, ManagedTable table, String where) {
        try {
            Erasure.asUser(
                    pass,
                    sql -> sql.execute(
                            "PREPARE shardline_erase AS SELECT FROM %s WHERE %s\n; DEALLOCATE shardline_erase"
                                    .formatted(table.name(), where)));
        } catch (DatabaseException e) {
            throw e.kind() == Kind.FAILED
                    ? Kind.BAD_INPUT.error(
                            "The condition is not valid: " + e.reason(),
                            "Write it as in a WHERE clause on " + table.name())
                    : e;
        }
    }
}
