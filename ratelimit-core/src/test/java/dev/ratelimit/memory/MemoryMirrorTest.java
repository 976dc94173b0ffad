package dev.ratelimit.memory;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.EachRate;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.memory.MirrorStore;
import dev.ratelimit.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A memory store that follows another's readings, and then goes on alone. */
class MemoryMirrorTest {

    private final FakeClock clock = new FakeClock();
    private final Store primary = new MemoryStore(clock, 1 << 20);
    private final MirrorStore mirror = new MirrorStore(clock, 1 << 20);
    private final List<Runnable> reports = new ArrayList<>();
    private final RateLimiter before = new RateLimiter(operations -> {
        List<Reading> readings = primary.apply(operations).join();
        reports.add(() -> mirror.mirror(operations, readings));
        return CompletableFuture.completedFuture(readings);
    });
    private final RateLimiter after = new RateLimiter(mirror);
    private final Caller ann = Caller.of("k", "ann");

    @EachRate
    void theLatestReadingStandsInWhateverOrderTheyArrive(Algorithm algorithm) {
        Policy policy = policy(algorithm);
        before.tryAcquire(policy, ann, 2);
        clock.advance(1);
        before.tryAcquire(policy, ann);
        Usage last = before.tryAcquire(policy, ann).usage("l");

        Stream.of(2, 1, 0).map(reports::get).forEach(Runnable::run);

        assertThat(usage(policy).used()).hasValue(4);
        assertThat(usage(policy).resetAt()).isEqualTo(last.resetAt());
    }

    @EachRate
    void aRefundAResetAndTheStoresReturnAreFollowed(Algorithm algorithm) {
        Policy policy = policy(algorithm);
        before.tryAcquire(policy, ann, 3);
        before.refund(before.tryAcquire(policy, ann, 5).usages());
        reports.forEach(Runnable::run);
        assertThat(after.tryAcquire(policy, ann, 6).usage("l").used()).hasValue(9);

        before.reset(policy, ann);
        reports.get(3).run();

        assertThat(usage(policy).used()).hasValue(0);
    }

    @ParameterizedTest
    @CsvSource({"49, 48 36 24 12 0", "100, 99 99 99 99 0"})
    void aSlidingWindowIsSpreadEvenlyUnlessItIsFull(int count, String usedEveryQuarter) {
        Policy policy = policy(Algorithm.SLIDING_WINDOW);
        before.tryAcquire(policy, ann);
        clock.advance(3_599_999);
        before.tryAcquire(policy, ann, count - 1);
        reports.forEach(Runnable::run);
        clock.advance(1);

        List<Long> used = new ArrayList<>();
        for (int quarter = 0; quarter <= 4; quarter++) {
            used.add(usage(policy).used().orElseThrow());
            clock.advance(900_000);
        }

        assertThat(used.stream().map(String::valueOf).collect(joining(" "))).isEqualTo(usedEveryQuarter);
    }

    @EachRate
    void readingsFromAfterAStepBackOfTheClockAreFollowed(Algorithm algorithm) {
        Policy policy = policy(algorithm);
        before.tryAcquire(policy, ann, 2);
        clock.advance(-3_600_000);
        before.tryAcquire(policy, ann, 3);

        reports.forEach(Runnable::run);

        assertThat(usage(policy).used()).hasValue(5);
    }

    @EachRate
    void debtIsFollowed(Algorithm algorithm) {
        Policy policy = policy(algorithm);
        try (Permit permit = before.tryAcquire(policy, ann).permit()) {
            permit.report(Limit.REQUESTS, 250);
        }

        reports.forEach(Runnable::run);

        assertThat(usage(policy).used()).hasValue(250);
        assertThat(after.tryAcquire(policy, ann).retryAfter())
                .isEqualTo(before.tryAcquire(policy, ann).retryAfter());
    }

    @Test
    void aSlotWhoseReplyCameAfterItsReleaseEndsWithItsLease() {
        Policy policy = Policy.of("p", Limit.concurrent("l", 2).build());
        before.tryAcquire(policy, ann).permit().close();

        Stream.of(1, 0).map(reports::get).forEach(Runnable::run);
        assertThat(usage(policy).used()).hasValue(1);
        clock.advance(30_000);

        assertThat(usage(policy).used()).hasValue(0);
    }

    private Usage usage(Policy policy) {
        return after.usage(policy, ann).usage("l");
    }

    private static Policy policy(Algorithm algorithm) {
        return Policy.of(
                "p",
                Limit.builder("l", "100/h")
                        .algorithm(algorithm)
                        .refundable(true)
                        .build());
    }
}
