package benchmarks;

import java.time.Duration;

/** How long contenders warm up and run. {@code -Dpace=200} doubles every time. */
final class Pace {

    static final int ROUNDS = Integer.getInteger("rounds", 3);

    private static final int PERCENT = Integer.getInteger("pace", 100);

    /** For code that the JIT compiler has not seen. */
    static final Duration FIRST_WARM_UP = of(6_000);

    static final Duration WARM_UP = of(1_000);
    static final Duration TURN = of(600);

    /** For the many rows that have no peer. */
    static final Duration SHORT_TURN = of(200);

    private Pace() {}

    static Duration of(long millis) {
        return Duration.ofMillis(millis * PERCENT / 100);
    }
}
