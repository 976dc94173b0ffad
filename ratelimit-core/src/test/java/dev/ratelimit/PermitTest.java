package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.memory.MemoryStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

/** What a settlement changes when a decision has several limits. {@code StoreContract} has the counting. */
class PermitTest {

    private static final Caller ANN = Caller.of("account", "ann");
    private static final Policy CHAT = Policy.of(
            "chat",
            Limit.builder("input", "100/month")
                    .unit("input")
                    .threshold(50)
                    .refundable(true)
                    .build(),
            Limit.builder("output", "100/month").unit("output").threshold(50).build());

    private final List<String> passed = new ArrayList<>();
    private final RateLimiter limiter = new RateLimiter(
            new MemoryStore(new FakeClock(), 1 << 20),
            decision -> {},
            event -> passed.add(event.usage().limit().name()));

    @Test
    void aReportReachesOnlyItsUnitAndClosingRefundsNothing() {
        try (Permit permit = limiter.tryAcquire(CHAT, ANN, Map.of("input", 10L, "output", 10L))
                .permit()) {
            permit.report("output", 70);
        }

        assertThat(used()).containsExactly(10L, 70L);
        assertThat(passed).containsExactly("output");
    }

    @Test
    void aRefundedChargeReportsNoThreshold() {
        Permit other = limiter.tryAcquire(CHAT, ANN, Map.of("input", 60L)).permit();

        limiter.tryAcquire(CHAT, ANN, Map.of("input", 10L))
                .permit()
                .settle(usage -> true)
                .join();

        assertThat(passed).isEmpty();
        other.close();
        assertThat(passed).containsExactly("input");
        assertThat(used()).containsExactly(60L, 2L);
    }

    @Test
    void slotsCanBeReleasedAheadOfTheRest() {
        Policy slots = Policy.of("slots", Limit.concurrent("l", 1).build());
        Permit permit = Permit.NONE
                .and(limiter.tryAcquire(slots, ANN).permit())
                .and(limiter.tryAcquire(CHAT, ANN, Map.of("input", 10L)).permit())
                .and(Permit.NONE);

        permit.releaseSlots().join();
        assertThat(limiter.usage(slots, ANN).usage("l").used()).hasValue(0);

        permit.report("input", 3);
        permit.settle().join();
        assertThat(used()).containsExactly(3L, 1L);
    }

    @Test
    void aChoiceOfRefundsThatThrowsRefundsNothingAndIsLoggedWithoutItsMessage() {
        try (LogCapture log = new LogCapture()) {
            limiter.tryAcquire(CHAT, ANN, Map.of("input", 10L))
                    .permit()
                    .settle(usage -> {
                        throw new CompletionException(new IllegalStateException("ann's secret"));
                    })
                    .join();

            assertThat(used()).containsExactly(10L, 1L);
            assertThat(log.lines())
                    .singleElement()
                    .asString()
                    .startsWith("SEVERE A permit's choice of refunds threw java.lang.IllegalStateException at ")
                    .doesNotContain("secret");
        }
    }

    @Test
    void aCostBelowOneIsRefusedThoughNoLimitCountsRequests() {
        assertThatIllegalArgumentException().isThrownBy(() -> limiter.tryAcquire(CHAT, ANN, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> limiter.tryAcquire(CHAT, ANN, Map.of("input", 0L)));
    }

    private List<Long> used() {
        return limiter.usage(CHAT, ANN).usages().stream()
                .map(usage -> usage.used().orElseThrow())
                .toList();
    }
}
