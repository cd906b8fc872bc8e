package io.shardline.ingest;

import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.util.Set;

/** Tells the errors of a failover from faults, so that the sender of a request knows to try again. */
final class FailoverErrors {
    /** A promoted standby refuses writes with 55000 until a node has confirmed it, and a demoted primary with 25006. */
    private static final Set<String> MAY_NOT_WRITE = Set.of("55000", "25006");

    private FailoverErrors() {}

    /** Returns any other failure as it is. */
    static ShardlineException asUnavailable(DatabaseException failure) {
        return MAY_NOT_WRITE.contains(failure.sqlState())
                ? new ShardlineException(
                        Kind.UNAVAILABLE, failure.reason(), "If a failover is under way, send the same again", failure)
                : failure;
    }
}
