package io.shardline.integration.fork;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.TimeRange;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.fork.Fork;
import io.shardline.support.FaultPoints;
import io.shardline.support.Resources;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A copy of a rig's coordinator, with a store and shards of its own, that is ready to be forked. */
final class Staging implements AutoCloseable {
    final Rig rig;
    final List<String> steps = new CopyOnWriteArrayList<>();
    TimeRange range = TimeRange.ALL;
    FaultPoints faults = FaultPoints.NONE;

    private final Rig production;
    private final Resources resources = new Resources();

    /** The caller drops the database. */
    Staging(Rig production, TestDatabase restored, String... shards) {
        this.production = production;
        rig = new Rig(restored);
        production.policies.forEach(policy -> rig.manage(policy.name).interval = policy.interval);
        Stream.of(shards)
                .forEach(shard -> rig.shards.put(
                        shard, resources.add(PostgresServer.shared().createDatabase())));
    }

    /** Production is stopped for the copy, and then started again. */
    static Staging copyOf(Rig production, String... shards) {
        production.stop();
        Staging staging = new Staging(production, PostgresServer.shared().createDatabase(), shards);
        overwrite(staging.rig.db, production.db);
        staging.resources.add(staging.rig.db);
        production.start();
        return staging;
    }

    /** Replaces a database of the shared server by a copy of another, which nobody may be using. */
    static void overwrite(TestDatabase copy, TestDatabase original) {
        copy.close();
        PostgresServer.shared()
                .admin()
                .execute(
                        "CREATE DATABASE %s OWNER %s TEMPLATE %s".formatted(copy.name(), copy.user(), original.name()));
    }

    boolean fork() {
        return new Fork(rig.settings(), production.settings(), range, faults)
                .run((done, total, step) -> steps.add(step));
    }

    /** The copy's table has what production's twin has now. */
    void assertHasProductionsRows() {
        assertThat(rig.db.rows("SELECT * FROM events ORDER BY ts, id"))
                .isNotEmpty()
                .isEqualTo(production.db.rows("SELECT * FROM twin ORDER BY ts, id"));
    }

    /** Every relation, row and file of a rig that is stopped. A row that was written again shows as another. */
    static List<String> everythingIn(Rig rig) {
        List<String> all = new ArrayList<>();
        for (TestDatabase database :
                Stream.concat(Stream.of(rig.db), rig.shards.values().stream()).toList()) {
            all.addAll(database.rows("""
                    SELECT oid::regclass, xmin, CASE WHEN relkind IN ('r', 'S') THEN query_to_xml(
                        format('SELECT xmin, ROW(t.*)::text FROM %s t ORDER BY ctid', oid::regclass), true, true, '') END
                    FROM pg_class WHERE relnamespace::regnamespace::text ~ '^(shardline|public)' ORDER BY oid
                    """));
        }
        try (Stream<Path> files = Files.walk(rig.store)) {
            for (Path file : files.sorted().toList()) {
                all.add(file + " " + Files.size(file) + " " + Files.getLastModifiedTime(file));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return all;
    }

    @Override
    public void close() {
        rig.close();
        resources.close();
    }
}
