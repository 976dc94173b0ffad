package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What happens to a threshold's report when the store changes between the decision and the claim of the mark. */
class ThresholdsTest {

    private final FakeClock clock = new FakeClock();
    private final Store store = new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
    private final Policy policy = Policy.of(
            "p", Limit.builder("l", "10/month").threshold(10).threshold(20).build());
    private final Caller ann = Caller.of("account", "ann");
    private final AtomicInteger marks = new AtomicInteger();

    @Test
    void aTakenMarkIsNotAskedForAgain() {
        RateLimiter limiter = onMarks(store);

        assertThat(Stream.generate(() -> percents(limiter, 1)).limit(5).flatMap(List::stream))
                .containsExactly(10, 20);
        assertThat(marks).hasValue(2);
    }

    @Test
    void aPeriodThatEndsInBetweenKeepsItsOwnReport() {
        RateLimiter late = onMarks(operations -> {
            clock.set("2027-02-01T00:00:00Z");
            return store.apply(operations);
        });

        assertThat(percents(late, 1)).isEmpty();
        assertThat(percents(new RateLimiter(store), 1)).containsExactly(10);
    }

    @Test
    void anOutageInBetweenLeavesTheReportToALaterRequest() {
        RateLimiter limiter = onMarks(operations -> marks.get() > 1
                ? store.apply(operations)
                : store.apply(List.of(operations.get(0).peek()))
                        .thenApply(read -> List.of(read.get(0).with(Reading.FITS, Reading.Source.LOCAL))));

        assertThat(percents(limiter, 1)).isEmpty();
        assertThat(percents(limiter, 1)).contains(10);
    }

    @Test
    void aSlowStoreIsAskedForAllMarksAtOnce() {
        CompletableFuture<Void> reply = new CompletableFuture<>();
        RateLimiter limiter = onMarks(operations -> reply.thenCompose(ready -> store.apply(operations)));

        CompletableFuture<Decision> decision = limiter.tryAcquireAsync(policy, ann, 5);
        assertThat(marks).hasValue(2);
        reply.complete(null);

        assertThat(decision.join().passedThresholds())
                .extracting(PassedThreshold::percent)
                .containsExactly(10, 20);
    }

    private List<Integer> percents(RateLimiter limiter, long cost) {
        return limiter.tryAcquire(policy, ann, cost).passedThresholds().stream()
                .map(PassedThreshold::percent)
                .toList();
    }

    private RateLimiter onMarks(Store forMarks) {
        return new RateLimiter(operations -> {
            if (operations.get(0).meter().size() > 1) {
                return store.apply(operations);
            }
            marks.incrementAndGet();
            return forMarks.apply(operations);
        });
    }
}
