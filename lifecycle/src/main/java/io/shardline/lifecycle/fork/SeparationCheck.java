package io.shardline.lifecycle.fork;

import static java.util.Objects.requireNonNull;

import io.shardline.archiver.store.S3Settings;
import io.shardline.catalog.ForkLineage;
import io.shardline.catalog.ForkRow;
import io.shardline.catalog.Migrations;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.support.RetryPolicy;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.shard.Shards;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Proves that what a fork is about to write to is no part of production. It changes nothing. */
record SeparationCheck(ForkSource production) {
    /** Gives the same value by whatever name a database is reached, and another for a copy of it. */
    private static final String RUNNING_DATABASE =
            "SELECT pg_postmaster_start_time() || ' ' || oid FROM pg_database WHERE datname = current_database()";

    /** The sessions of a process that has just ended take a moment to go. */
    private static final RetryPolicy SESSIONS_TO_END = RetryPolicy.CONTENTION;

    /** Returns the fork that was begun on this copy, if one was. */
    Optional<ForkRow> requireCopy(Sql staging) {
        if (staging.test("SELECT pg_is_in_recovery()")) {
            throw Kind.REFUSED.error("The coordinator in --config is a standby", "Promote it first");
        }
        if (!Migrations.installed(staging)) {
            throw notACopy();
        }
        boolean original = ForkLineage.doubt(staging).isEmpty();
        if (!ForkLineage.installationOf(staging).equals(production.installation())) {
            return Optional.of(ForkRow.read(staging)
                    .filter(fork -> fork.source().equals(production.installation()))
                    .filter(fork -> original || fork.stage() != ForkRow.Stage.DONE)
                    .orElseThrow(SeparationCheck::notACopy));
        }
        if (staging.text(RUNNING_DATABASE).equals(production.coordinator().get(sql -> sql.text(RUNNING_DATABASE)))) {
            throw Kind.REFUSED.error(
                    "The coordinator in --config is production itself",
                    "Restore a dump into another database, and name that one there");
        }
        if (original) {
            throw Kind.REFUSED.error(
                    "The coordinator in --config takes itself for production",
                    "If it is a copy, run this in it first: SELECT shardline.cut_off()");
        }
        return Optional.empty();
    }

    /**
     * A node that runs on the copy would go on with production's id, and perhaps with its shards and store. The session
     * must be this process's only one there, and keeps other forks out for as long as it is open.
     */
    static void requireAlone(Sql staging) {
        if (SESSIONS_TO_END.await(() -> staging.test("""
                    SELECT pg_try_advisory_lock(hashtext('shardline fork')) WHERE NOT EXISTS (
                        SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
                        AND starts_with(application_name, 'shardline'))
                    """))) {
            return;
        }
        throw Kind.BUSY.error(
                "A node or another fork is connected to the coordinator in --config",
                "Stop it, and run the fork again");
    }

    /** In a shared store, the job recover could give the copy production's files, and retention would delete them. */
    void requireOwnStore(ArchiveSettings staging) {
        S3Settings theirs = production.settings().archive().s3();
        S3Settings ours = staging.s3();
        if (theirs != null && ours != null && overlap(theirs, ours)) {
            throw sharedStore();
        }
        if (theirs == null && ours == null) {
            Path their = real(requireNonNull(production.settings().archive().folder()));
            Path our = real(requireNonNull(staging.folder()));
            if (their.startsWith(our) || our.startsWith(their)) {
                throw sharedStore();
            }
        }
    }

    /** Finds what the configurations do not show: one store or database under two names. */
    void requireNoAliases(ForkTarget staging) {
        String marker = "/" + CoordinatorIdentity.markerOf(production.installation());
        if (staging.store().use(store -> store.list("")).stream().anyMatch(key -> ("/" + key).endsWith(marker))) {
            throw sharedStore();
        }
        Shards theirs = production.shards();
        Set<String> taken = theirs.names().stream()
                .filter(shard -> theirs.whyDown(shard).isEmpty())
                .map(shard -> theirs.get(shard).get(sql -> sql.text(RUNNING_DATABASE)))
                .collect(Collectors.toSet());
        for (String shard : staging.shards().names()) {
            try (Sql sql = staging.shards().get(shard).connect()) {
                if (taken.contains(sql.text(RUNNING_DATABASE))) {
                    throw Kind.REFUSED.error(
                            "Shard " + shard + " in --config is one of production's databases",
                            "Give the copy databases of its own, or no shards at all");
                }
                staging.shards().requireFit(shard, sql);
            }
        }
    }

    private static boolean overlap(S3Settings one, S3Settings other) {
        return one.bucket().equals(other.bucket())
                && Objects.equals(one.endpoint(), other.endpoint())
                && (folderOf(one).startsWith(folderOf(other)) || folderOf(other).startsWith(folderOf(one)));
    }

    private static String folderOf(S3Settings s3) {
        return ("/" + s3.prefix() + "/").replaceAll("/+", "/");
    }

    /** With links followed, for as much of the path as exists. */
    private static Path real(Path folder) {
        Path path = folder.toAbsolutePath().normalize();
        try {
            return Files.exists(path)
                    ? path.toRealPath()
                    : real(requireNonNull(path.getParent())).resolve(path.getFileName());
        } catch (IOException e) {
            throw ShardlineException.of(e);
        }
    }

    private static ShardlineException notACopy() {
        return Kind.REFUSED.error(
                "The coordinator in --config is no copy of the one in --source",
                "Restore a dump of production's coordinator into it");
    }

    private static ShardlineException sharedStore() {
        return Kind.REFUSED.error(
                "The store in --config holds production's files, or lies within production's store",
                "Give the copy an empty folder, bucket or prefix apart from it");
    }
}
