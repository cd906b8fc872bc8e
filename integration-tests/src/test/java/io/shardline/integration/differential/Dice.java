package io.shardline.integration.differential;

import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** All randomness of a run, from one seed. */
final class Dice {
    private final SplittableRandom random;

    Dice(long seed) {
        random = new SplittableRandom(seed);
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    boolean percent(int chance) {
        return below(100) < chance;
    }

    <T> T pick(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    String oneOf(String... choices) {
        return pick(List.of(choices));
    }

    /** Between one and {@code most} things. */
    <T> List<T> some(int most, Supplier<T> thing) {
        return Stream.generate(thing).limit(1 + below(most)).toList();
    }

    Dice fork() {
        return new Dice(random.nextLong());
    }
}
