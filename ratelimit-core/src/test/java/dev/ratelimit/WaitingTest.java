package dev.ratelimit;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Waiting on a clock that moves only when told to. {@code WaitingOnRedisTest} has the figures, in real time. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WaitingTest {

    private static final Duration LONG = Duration.ofDays(30);
    private static final long HOUR = 3_600_000;
    private static final Policy SIGN_IN =
            Policy.of("sign-in", Limit.builder("l", "2/15m").awaitsRefunds(true).build());

    private final FakeClock clock = new FakeClock();
    private final MemoryStore memory = new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
    private final AtomicInteger calls = new AtomicInteger();
    private volatile CompletableFuture<Void> reply = CompletableFuture.completedFuture(null);
    private final Store store = new Store() {
        @Override
        public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
            List<Reading> readings = memory.apply(operations).join();
            calls.incrementAndGet();
            return reply.thenApply(ready -> readings);
        }

        @Override
        public SharedTable table(String name, int maxRows) {
            return memory.table(name, maxRows);
        }

        @Override
        public long millis() {
            return clock.millis();
        }
    };
    private final List<Decision> heard = new CopyOnWriteArrayList<>();
    private final RateLimiter limiter = new RateLimiter(store, heard::add);
    private final RateLimiter observer = new RateLimiter(memory);
    private final Caller ann = Caller.of("account", "ann");

    @AutoClose("shutdownNow")
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @EachRate
    void waitersAreServedInOrderAsTheClockMoves(Algorithm algorithm) {
        Policy policy = spent(hourly(algorithm, 1));
        List<CompletableFuture<Decision>> waiters = waiters(4, policy, LONG);

        for (int served = 0; served < 4; served++) {
            assertThat(waiters.subList(served, 4)).noneMatch(CompletableFuture::isDone);
            clock.advance(HOUR);
            assertThat(waiters.get(served).join().admitted()).isTrue();
        }

        assertThat(heard).hasSize(4).allMatch(Decision::admitted);
    }

    @EachRate
    void whoeverCannotBeServedInTimeIsRefusedAtOnceWithTheWaitBehindTheOthers(Algorithm algorithm) {
        clock.set("2027-01-15T10:00:00Z");
        Policy policy = spent(hourly(algorithm, 2));
        Duration patience = ofMinutes(130);

        List<CompletableFuture<Decision>> waiters = waiters(5, policy, patience);
        Decision fifth = waiters.get(4).join();
        await().until(() -> calls.get() > 1);
        clock.advance(1);
        Decision elsewhere = observer.acquireAsync(policy, ann, patience).join();

        Duration behindFour = ofMinutes(algorithm.isBucket() ? 150 : 180);
        assertThat(fifth.retryAfter()).hasValue(behindFour);
        assertThat(elsewhere.retryAfter()).hasValue(behindFour.minusMillis(1));
        assertThat(waiters.subList(0, 4)).noneMatch(CompletableFuture::isDone);
        waiters.forEach(waiter -> waiter.cancel(false));
    }

    @Test
    void aSecondLimitThatWillRunOutRefusesAtOnceToo() {
        Policy policy = Policy.of("p", Limit.of("hour", "1/h"), Limit.of("month", "3/month"));
        observer.tryAcquire(policy, ann);

        List<CompletableFuture<Decision>> waiters = waiters(3, policy, Duration.ofDays(1));

        assertThat(waiters.get(2).join().refusedBy().orElseThrow().limit().name())
                .isEqualTo("month");
        assertThat(waiters.subList(0, 2)).noneMatch(CompletableFuture::isDone);
        waiters.forEach(waiter -> waiter.cancel(false));
    }

    @ParameterizedTest
    @EnumSource
    void aClockThatStandsStillEndsNoLaterThanThePatience(Algorithm algorithm) throws InterruptedException {
        Limit.Builder limit = algorithm == Algorithm.CONCURRENCY
                ? Limit.concurrent("l", 1)
                : Limit.builder("l", algorithm == Algorithm.QUOTA ? "1/h" : "1/50ms")
                        .algorithm(algorithm);
        clock.set("2027-01-15T10:59:59.950Z");
        Policy policy = Policy.of("p", limit.build());
        Permit held = observer.tryAcquire(policy, ann).permit();

        Decision decision = limiter.acquire(policy, ann, ofMillis(300));

        assertThat(decision.retryAfter()).hasValue(ofMillis(algorithm == Algorithm.CONCURRENCY ? 1_000 : 50));
        assertThat(used(policy)).isOne();
        assertThat(calls.get()).isLessThan(25);
        held.close();
    }

    @Test
    void aLargeCostIsNotStarvedBySmallOnesThatCameLater() {
        Policy policy = Policy.of("p", Limit.builder("l", "1/h").burst(5).build());
        observer.tryAcquire(policy, ann, 5);
        CompletableFuture<Decision> large = limiter.acquireAsync(policy, ann, 5, LONG);
        clock.advance(HOUR);

        CompletableFuture<Decision> small = observer.acquireAsync(policy, ann, LONG);
        clock.advance(4 * HOUR);

        assertThat(large.join().admitted()).isTrue();
        assertThat(small).isNotDone();
        clock.advance(HOUR);
        assertThat(small.join().admitted()).isTrue();
    }

    @Test
    void aWaiterHoldsUpNobodyAtALimitThatItIsNotWaitingFor() {
        Policy policy = Policy.of(
                "p",
                Limit.of("own", "1/day"),
                Limit.builder("all", "1/h").global(true).build());
        observer.tryAcquire(policy, ann);
        CompletableFuture<Decision> waiter = limiter.acquireAsync(policy, ann, LONG);
        clock.advance(HOUR);

        assertThat(limiter.acquireAsync(policy, Caller.of("account", "bob"), LONG))
                .isCompletedWithValueMatching(Decision::admitted);
        waiter.cancel(false);
    }

    @Test
    void aClaimsOwnCapRefusesAtOnce() {
        Policy patient = spent(hourly(Algorithm.SLIDING_WINDOW, 1));
        Policy strict = Policy.of("strict", Limit.of("l", "1/min"));
        List<Claim> claims = List.of(
                Claim.of(patient, patient.limit("l"), ann, 1),
                Claim.of(strict, strict.limit("l"), ann, 1).waitingAtMost(Duration.ZERO));
        CompletableFuture<Decision> waiter = limiter.acquireAsync(claims, LONG);
        clock.advance(HOUR);
        assertThat(waiter.join().admitted()).isTrue();

        assertThat(limiter.acquireAsync(claims, LONG))
                .succeedsWithin(ofSeconds(5))
                .matches(it -> !it.admitted());
    }

    @Test
    void aCancelledWaiterSpendsNothingAndTheNextMovesUp() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 1));
        List<CompletableFuture<Decision>> waiters = waiters(2, policy, LONG);
        await().until(() -> calls.get() == 2);

        waiters.get(0).cancel(false);
        await().until(() -> calls.get() == 4);
        clock.advance(HOUR);

        assertThat(waiters.get(1).join().admitted()).isTrue();
        assertThat(heard).hasSize(1);
    }

    @Test
    void theTurnsOfWaitersThatLeftAreThereForNewcomers() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 1));
        List<CompletableFuture<Decision>> waiters = waiters(9, policy, LONG);
        await().until(() -> calls.get() >= 2);
        letTheTimerCatchUp();

        waiters.subList(1, 8).forEach(waiter -> waiter.cancel(false));
        CompletableFuture<Decision> third = waiters(1, policy, ofMinutes(190)).get(0);

        for (CompletableFuture<Decision> next : List.of(waiters.get(0), waiters.get(8), third)) {
            clock.advance(HOUR);
            assertThat(next.join().admitted()).isTrue();
        }
    }

    @ParameterizedTest
    @EnumSource
    void cancellingOrInterruptingWhileTheStoreDecidesSpendsNothing(Algorithm algorithm) {
        Policy policy = algorithm == Algorithm.CONCURRENCY
                ? Policy.of("p", Limit.concurrent("l", 5).build())
                : hourly(algorithm, 5);
        reply = new CompletableFuture<>();
        CompletableFuture<Throwable> thrown = new CompletableFuture<>();
        List<Future<?>> requests = List.of(
                limiter.tryAcquireAsync(policy, ann), limiter.acquireAsync(policy, ann, LONG), threads.submit(() -> {
                    try {
                        limiter.acquire(policy, ann, LONG);
                    } catch (InterruptedException e) {
                        thrown.complete(e);
                    }
                }));
        await().until(() -> used(policy) == 3);

        requests.forEach(request -> request.cancel(true));
        assertThat(thrown.join()).isInstanceOf(InterruptedException.class);
        reply.complete(null);

        await().until(() -> used(policy) == 0);
        assertThat(heard).isEmpty();
    }

    @Test
    void anInterruptedThreadDoesNotAsk() {
        Thread.currentThread().interrupt();

        assertThatThrownBy(() -> limiter.acquire(hourly(Algorithm.SLIDING_WINDOW, 1), ann, LONG))
                .isInstanceOf(InterruptedException.class);
        assertThat(calls).hasValue(0);
    }

    @Test
    void blockedThreadsAreBoundedForEachCallerAndInAll() {
        Policy policy = hourly(Algorithm.SLIDING_WINDOW, 1);
        List<Future<Decision>> all = new ArrayList<>();
        for (String id : List.of("first", "second")) {
            Caller caller = Caller.of("k", id);
            observer.tryAcquire(policy, caller);
            IntStream.range(0, 100).forEach(i -> all.add(threads.submit(() -> limiter.acquire(policy, caller, LONG))));
            int refused = id.equals("first") ? 100 - 96 : 200 - 128;
            await().until(() -> heard.size() == refused);
        }
        CompletableFuture<Decision> withNoThread = limiter.acquireAsync(policy, Caller.of("k", "first"), LONG);

        await().during(ofMillis(300)).until(() -> heard.size() == 72 && !withNoThread.isDone());
        assertThat(heard).allMatch(it -> it.retryAfter().isPresent());
        all.forEach(thread -> thread.cancel(true));
        withNoThread.cancel(false);

        // Those that left have freed their places.
        await().ignoreExceptions().untilAsserted(() -> {
            Future<Decision> later = threads.submit(() -> limiter.acquire(policy, Caller.of("k", "second"), LONG));
            await().atMost(ofSeconds(1)).during(ofMillis(300)).until(() -> !later.isDone());
        });
    }

    @Test
    void thousandsMayWaitWithoutThreadsAndAllAreServed() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 5_000));
        List<CompletableFuture<Decision>> waiters = waiters(5_003, policy, LONG);
        waiters.subList(5_000, 5_003)
                .forEach(it -> assertThat(it.join().admitted()).isFalse());

        clock.advance(HOUR);

        assertThat(waiters.subList(0, 5_000)).allMatch(it -> it.join().admitted());
        assertThat(calls.get()).isBetween(5_000, 5_100);
    }

    @Test
    void aLateAnswerIsGivenOnTheExecutorAndARejectedOneSpendsNothing() {
        Policy policy = hourly(Algorithm.SLIDING_WINDOW, 5);
        List<Claim> claims = List.of(Claim.of(policy, policy.limit("l"), ann, 1));
        List<Runnable> tasks = new CopyOnWriteArrayList<>();
        Executor full = task -> {
            throw new RejectedExecutionException();
        };
        reply = new CompletableFuture<>();
        CompletableFuture<Decision> queued = limiter.acquireAsync(claims, LONG, tasks::add);
        CompletableFuture<Decision> rejected = limiter.acquireAsync(claims, LONG, full);

        reply.complete(null);

        assertThatThrownBy(rejected::join).hasCauseInstanceOf(RejectedExecutionException.class);
        assertThat(used(policy)).isOne();
        assertThat(queued).isNotDone();
        assertThat(heard).isEmpty();
        tasks.forEach(Runnable::run);
        assertThat(heard).containsExactly(queued.getNow(null));
    }

    @Test
    void aReleaseOrASmallerFinalCostWakesAWaiter() {
        Policy policy = Policy.of(
                "p",
                Limit.builder("l", "100/h").unit("tokens").build(),
                Limit.concurrent("slots", 1).build());
        List<Claim> claims = Claim.all(policy, ann, Map.of("tokens", 80L));
        Permit first = limiter.tryAcquire(claims).permit();
        CompletableFuture<Decision> waiter = limiter.acquireAsync(claims, LONG);

        first.report("tokens", 20);
        first.close();

        assertThat(waiter.join().usage("l").used()).hasValue(100);
        waiter.join().permit().close();
    }

    @Test
    void aPauseHoldsWaitersAndRefusesThoseThatItMakesLate() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 2)).withPauses();
        CompletableFuture<Decision> hasty = limiter.acquireAsync(policy, ann, ofMinutes(90));
        CompletableFuture<Decision> patient = limiter.acquireAsync(policy, ann, LONG);

        observer.pause(policy, ann, Duration.ofHours(3)).join();
        clock.advance(HOUR);

        assertThat(hasty.join().retryAfter()).hasValue(Duration.ofHours(2));
        assertThat(patient).isNotDone();
        clock.advance(2 * HOUR);
        assertThat(patient.join().admitted()).isTrue();
    }

    @Test
    void whatNeverFitsOrCountsNothingDoesNotWait() throws InterruptedException {
        Policy policy = hourly(Algorithm.SLIDING_WINDOW, 1);

        assertThat(limiter.acquire(policy, ann, 2, LONG).retryAfter()).isEmpty();
        assertThat(RateLimiter.disabled()
                        .acquire(policy.withPauses(), ann, 2, Duration.ofSeconds(Long.MAX_VALUE))
                        .admitted())
                .isTrue();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.acquire(policy, ann, ofMillis(-1)))
                .withMessageContaining("negative");
    }

    @Test
    void aStoreThatThrowsFailsItsWaitersAndLeavesNoneHanging() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 2));
        List<CompletableFuture<Decision>> waiters = waiters(2, policy, LONG);

        reply = CompletableFuture.failedFuture(new IllegalStateException("broken"));
        clock.advance(HOUR);

        waiters.forEach(waiter -> assertThatThrownBy(waiter::join).hasRootCauseMessage("broken"));
    }

    @Test
    void aRequestThatOnlyUnsettledChargesRefuseWaitsForTheirOutcomes() {
        Permit right = limiter.tryAcquire(SIGN_IN, ann).permit();
        Permit wrong = limiter.tryAcquire(SIGN_IN, ann).permit();
        CompletableFuture<Decision> third =
                CompletableFuture.supplyAsync(() -> limiter.tryAcquire(SIGN_IN, ann), threads);
        await().until(() -> calls.get() > 3);
        assertThat(third).isNotDone();

        right.settle(usage -> true).join();
        assertThat(third.join().admitted()).isTrue();

        CompletableFuture<Decision> fourth = limiter.tryAcquireAsync(SIGN_IN, ann);
        wrong.close();
        letTheTimerCatchUp();
        assertThat(fourth).isNotDone();
        third.join().permit().settle().join();
        assertThat(fourth)
                .succeedsWithin(ofSeconds(5))
                .extracting(Decision::retryAfter)
                .isEqualTo(Optional.of(ofMinutes(15)));
    }

    @Test
    void anInterruptEndsTheWaitForOutcomesWithARefusalAndIsKept() {
        limiter.tryAcquire(SIGN_IN, ann, 2);
        CompletableFuture<String> result = new CompletableFuture<>();
        Future<?> thread = threads.submit(
                () -> result.complete(limiter.tryAcquire(SIGN_IN, ann).outcome() + " " + Thread.interrupted()));
        await().until(() -> calls.get() > 2);

        thread.cancel(true);

        assertThat(result).succeedsWithin(ofSeconds(5)).isEqualTo("REFUSED true");
        assertThat(used(SIGN_IN)).isEqualTo(2);
    }

    @Test
    void aRaiseAdmitsARequestThatWaitsForOutcomes() {
        limiter.tryAcquire(SIGN_IN, ann, 2);
        CompletableFuture<Decision> third =
                CompletableFuture.supplyAsync(() -> limiter.tryAcquire(SIGN_IN, ann), threads);
        await().until(() -> calls.get() > 2);

        limiter.overrides().set(OverrideChange.numbers(SIGN_IN, ann, "l", Allowance.of("3/15m")), "sue");

        assertThat(third).succeedsWithin(ofSeconds(5)).matches(Decision::admitted);
    }

    @Test
    void aWaiterThatAnOverrideHasMovedCanStillBeCancelled() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 2));
        CompletableFuture<Decision> waiter = waiters(1, policy, LONG).get(0);
        limiter.overrides().set(OverrideChange.numbers(policy, ann, "l", Allowance.of("1/h")), "sue");
        letTheTimerCatchUp();
        letTheTimerCatchUp();

        waiter.cancel(false);
        letTheTimerCatchUp();
        CompletableFuture<Decision> next = waiters(1, policy, ofMinutes(70)).get(0);
        clock.advance(HOUR);

        assertThat(next.join().admitted()).isTrue();
    }

    @Test
    void anInterruptedWaiterLeavesItsTurnToTheNext() {
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 1));
        CompletableFuture<Throwable> thrown = new CompletableFuture<>();
        Future<?> thread =
                threads.submit(() -> thrown.complete(catchThrowable(() -> limiter.acquire(policy, ann, LONG))));
        await().until(() -> calls.get() == 1);

        thread.cancel(true);
        assertThat(thrown.join()).isInstanceOf(InterruptedException.class);
        await().until(() -> calls.get() == 2);
        CompletableFuture<Decision> next = waiters(1, policy, ofMinutes(70)).get(0);
        clock.advance(HOUR);

        assertThat(next.join().admitted()).isTrue();
    }

    @Test
    void aPauseAloneHoldsAWaiterAndRefusesOneThatIsInAHurry() {
        Policy policy = hourly(Algorithm.SLIDING_WINDOW, 5).withPauses();
        observer.pause(policy, ann, Duration.ofHours(1)).join();
        CompletableFuture<Decision> patient = waiters(1, policy, LONG).get(0);

        assertThat(limiter.acquireAsync(policy, ann, ofMinutes(1)).join().retryAfter())
                .hasValue(Duration.ofHours(1));
        assertThat(patient).isNotDone();
        clock.advance(HOUR);
        assertThat(patient.join().usage("l").used()).hasValue(1);
    }

    @Test
    void aDecisionThatNobodyGetsStillTellsOfTheThresholdThatItPassed() {
        List<QuotaEvent> events = new CopyOnWriteArrayList<>();
        RateLimiter telling = new RateLimiter(store, heard::add, events::add);
        Policy policy =
                Policy.of("p", Limit.builder("l", "2/month").threshold(50).build());
        List<Runnable> tasks = new CopyOnWriteArrayList<>();
        reply = new CompletableFuture<>();
        CompletableFuture<Decision> cancelled =
                telling.acquireAsync(Claim.all(policy, ann, Map.of()), Duration.ZERO, tasks::add);

        reply.complete(null);
        cancelled.cancel(false);
        tasks.forEach(Runnable::run);

        assertThat(used(policy)).isZero();
        assertThat(heard).isEmpty();
        assertThat(events).hasSize(1);
    }

    @Test
    void tenThousandMayWaitAndAsManyAgainWhenThoseAreServed() {
        Policy policy = hourly(Algorithm.FIXED_WINDOW, 4_000);
        List<Caller> callers =
                Stream.of("a", "b", "c").map(id -> Caller.of("k", id)).toList();
        callers.forEach(caller -> observer.tryAcquire(policy, caller, 4_000));

        for (int round = 0; round < 2; round++) {
            List<CompletableFuture<Decision>> all = IntStream.range(0, 10_003)
                    .mapToObj(i -> limiter.acquireAsync(policy, callers.get(i % 3), LONG))
                    .toList();
            await().until(() -> all.stream().filter(CompletableFuture::isDone).count() == 3);
            clock.advance(HOUR);

            assertThat(all.stream().filter(waiter -> waiter.join().admitted()).count())
                    .isEqualTo(10_000);
            letTheTimerCatchUp();
            callers.forEach(caller -> observer.tryAcquire(
                    policy,
                    caller,
                    observer.usage(policy, caller).usage("l").remaining().orElseThrow()));
        }
    }

    @Test
    void aThreadThatIsServedMakesRoomForAnotherInItsLine() {
        RateLimiter scarce = new RateLimiter(store, heard::add, event -> {}, 1);
        Policy policy = spent(hourly(Algorithm.SLIDING_WINDOW, 1));
        for (int round = 0; round < 2; round++) {
            int before = calls.get();
            Future<Decision> thread = threads.submit(() -> scarce.acquire(policy, ann, LONG));
            await().until(() -> calls.get() > before);
            letTheTimerCatchUp();
            CompletableFuture<Decision> behind = scarce.acquireAsync(policy, ann, LONG);
            letTheTimerCatchUp();

            clock.advance(HOUR);
            assertThat(thread).succeedsWithin(ofSeconds(5)).matches(Decision::admitted);
            clock.advance(HOUR);
            assertThat(behind.join().admitted()).isTrue();
            letTheTimerCatchUp();
        }
    }

    @Test
    void aRefundOrAResetWakesAWaiterThoughNoTimeHasPassed() {
        Policy policy =
                Policy.of("p", Limit.builder("l", "1/h").refundable(true).build());
        Decision first = limiter.tryAcquire(policy, ann);
        List<CompletableFuture<Decision>> waiters = waiters(2, policy, LONG);

        limiter.refund(first.usages());
        assertThat(waiters.get(0)).succeedsWithin(ofSeconds(5)).matches(Decision::admitted);
        assertThat(waiters.get(1)).isNotDone();

        limiter.reset(policy, ann);
        assertThat(waiters.get(1)).succeedsWithin(ofSeconds(5)).matches(Decision::admitted);
    }

    @Test
    void aRefundIsAnOutcomeToo() {
        limiter.refund(limiter.tryAcquire(SIGN_IN, ann).usages());
        limiter.tryAcquire(SIGN_IN, ann, 2).permit().close();

        assertThat(limiter.tryAcquireAsync(SIGN_IN, ann)).isCompletedWithValueMatching(it -> !it.admitted());
    }

    private List<CompletableFuture<Decision>> waiters(int count, Policy policy, Duration maxWait) {
        return Stream.generate(() -> {
                    CompletableFuture<Decision> waiter = limiter.acquireAsync(policy, ann, maxWait);
                    // So that the next finds it in its line.
                    letTheTimerCatchUp();
                    return waiter;
                })
                .limit(count)
                .toList();
    }

    /** Twice, since a call to the store leaves a task for its reply. */
    private static void letTheTimerCatchUp() {
        CompletableFuture.runAsync(() -> {}, Background.TIMER)
                .thenRunAsync(() -> {}, Background.TIMER)
                .join();
    }

    private Policy spent(Policy policy) {
        observer.tryAcquire(policy, ann, policy.limit("l").rate().count());
        return policy;
    }

    private long used(Policy policy) {
        return observer.usage(policy, ann).usage("l").used().orElseThrow();
    }

    private static Policy hourly(Algorithm algorithm, long count) {
        return Policy.of(
                "p", Limit.builder("l", count + "/h").algorithm(algorithm).build());
    }
}
