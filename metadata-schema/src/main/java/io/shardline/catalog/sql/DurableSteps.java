package io.shardline.catalog.sql;

import io.shardline.support.FaultPoints;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs the steps whose effects outlive a crash, each between the fault points "before NAME" and "after NAME". Write the
 * name as a literal at the call, because a test finds the points by reading the source.
 */
public final class DurableSteps {
    private final FaultPoints faults;
    private final TableLocks locks;

    public DurableSteps(FaultPoints faults, TableLocks locks) {
        this.faults = faults;
        this.locks = locks;
    }

    /** A step that is one short transaction; see {@link Database#transaction}. */
    public <T> T transaction(String name, Database database, Function<Sql, T> work) {
        return faults.around(name, () -> database.transaction(work));
    }

    /** As {@link #transaction}, without a result. */
    public void atomically(String name, Database database, Consumer<Sql> work) {
        faults.run(name, () -> database.atomically(work));
    }

    /** A step that locks tables which the application uses; see {@link TableLocks#briefly}. */
    public <T> T briefly(String name, Database database, Function<Sql, T> work) {
        return faults.around(name, () -> locks.briefly(database, work));
    }

    /** As {@link #briefly}, without a result. */
    public void change(String name, Database database, Consumer<Sql> work) {
        faults.run(name, () -> locks.change(database, work));
    }

    /** A step in the store, or on a session of the caller's. */
    public <T> T around(String name, Supplier<T> action) {
        return faults.around(name, action);
    }

    /** As {@link #around}, without a result. */
    public void run(String name, Runnable action) {
        faults.run(name, action);
    }

    /** A fault point in the middle of a step. */
    public void reach(String point) {
        faults.reach(point);
    }
}
