package io.shardline.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RetryPolicyTest {
    private static final RetryPolicy THREE = RetryPolicy.upTo(3).every(Duration.ZERO);

    private int tries;

    @Test
    void busyWorkIsRepeatedUntilItSucceeds() {
        assertThat(THREE.whileBusy(() -> failBefore(3, Kind.BUSY))).isEqualTo(3);
    }

    @Test
    void theLastFailureIsThrown() {
        assertThatThrownBy(() -> THREE.whileBusy(() -> failBefore(4, Kind.BUSY)))
                .hasMessage("try 3");
    }

    @Test
    void otherFailuresAreNotRepeated() {
        assertThatThrownBy(() -> THREE.whileBusy(() -> failBefore(2, Kind.DAMAGED)))
                .hasMessage("try 1");
    }

    @Test
    void awaitSaysWhetherTheConditionCameTrue() {
        assertThat(THREE.await(() -> ++tries == 3)).isTrue();
        assertThat(THREE.await(() -> ++tries == 7)).isFalse();
        assertThat(tries).isEqualTo(6);
    }

    @Test
    void triesGoOnUntilBothAttemptsAndPatienceAreUsedUp() {
        RetryPolicy policy = THREE.forAtLeast(Duration.ofMinutes(1));

        assertThat(policy.allowsAnother(2, Duration.ofHours(1))).isTrue();
        assertThat(policy.allowsAnother(3, Duration.ofMinutes(1))).isFalse();
        assertThat(policy.whileBusy(() -> failBefore(50, Kind.BUSY))).isEqualTo(50);
    }

    @Test
    void pausesDoubleUpToTheLongest() {
        assertThat(IntStream.of(0, 1, 6, 7, Integer.MAX_VALUE)
                        .mapToObj(pauses ->
                                RetryPolicy.CONTENTION.nominalPause(pauses).toMillis()))
                .containsExactly(20L, 40L, 1280L, 2000L, 2000L);
    }

    @Test
    void anInterruptEndsTheTries() {
        Thread.currentThread().interrupt();

        assertThatThrownBy(() -> RetryPolicy.CONTENTION.await(() -> false)).hasMessage("Interrupted");
        assertThat(Thread.interrupted()).isTrue();
    }

    private int failBefore(int success, Kind kind) {
        if (++tries < success) {
            throw kind.error("try " + tries, "");
        }
        return tries;
    }
}
