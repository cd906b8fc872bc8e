package io.shardline.support;

import java.util.function.Supplier;

/** Named moments around each durable action, where tests make a node fail or stall. */
public interface FaultPoints {
    FaultPoints NONE = point -> {};

    void reach(String point);

    /** Reaches "before NAME" and "after NAME". */
    default <T> T around(String name, Supplier<T> action) {
        reach("before " + name);
        T result = action.get();
        reach("after " + name);
        return result;
    }

    default void run(String name, Runnable action) {
        around(name, () -> {
            action.run();
            return true;
        });
    }
}
