package dev.ratelimit.redis;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Verdict;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Waiting on two instances, in real time and on Redis's own clock. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WaitingOnRedisTest {

    private static final Duration PATIENT = ofSeconds(30);
    private static final Caller VENDOR = Caller.of("vendor", "acme");

    private final String prefix = UUID.randomUUID().toString();

    @AutoClose
    private final RedisStore one = connect();

    @AutoClose
    private final RedisStore two = connect();

    /** The calls that ask for admission, before concurrent ones share a run of the script. */
    private final AtomicInteger calls = new AtomicInteger();

    /** When Redis admitted each request, on its own clock. */
    private final List<Long> admittedAt = new CopyOnWriteArrayList<>();

    private final List<RateLimiter> limiters = List.of(counted(one), counted(two));

    @ParameterizedTest
    @CsvSource({"SLIDING_WINDOW, 0, 84", "FIXED_WINDOW, 0, 50", "TOKEN_BUCKET, 10, 50", "TOKEN_BUCKET, 1, 50"})
    void sixteenThreadsTakeTurnsAtTenASecond(Algorithm algorithm, long burst, int requests) {
        Limit.Builder limit = Limit.builder("l", "10/s").algorithm(algorithm);
        Policy policy =
                Policy.of("p", (burst > 0 ? limit.burst(burst) : limit).build()).withPauses();

        List<Long> waits = inTurns(16, requests, policy, 0);

        report(algorithm + " " + burst, requests, waits);
        assertThat(calls.get()).isLessThanOrEqualTo(2 * requests);
        assertThat(waits).allMatch(wait -> wait <= 1.5 * 1_600);
        if (algorithm == Algorithm.SLIDING_WINDOW) {
            List<Long> times = admittedAt.stream().sorted().toList();
            assertThat(IntStream.range(10, requests)).allMatch(i -> times.get(i) - times.get(i - 10) >= 1_000);
        }
    }

    @ParameterizedTest
    @CsvSource({"4, 400", "1, 100"})
    void sixteenThreadsTakeTurnsAtSlots(int slots, long workMillis) {
        Policy policy = Policy.of("p", Limit.concurrent("l", slots).build());

        List<Long> waits = inTurns(16, 48, policy, workMillis);

        report("slots " + slots, 48, waits);
        // Nothing tells of another instance's release, so each instance polls.
        assertThat(calls.get()).isLessThanOrEqualTo(5 * 48);
        assertThat(waits).allMatch(wait -> wait <= 1.5 * 1_600);
    }

    @Test
    void eightyFourThreadsOfOneInstanceAreAllServed() {
        Policy policy = Policy.of("p", Limit.of("l", "30/s"));

        List<Decision> decisions = Race.run(84, 84, i -> acquire(limiters.get(0), policy));

        assertThat(decisions).allMatch(Decision::admitted);
        assertThat(calls.get()).isLessThanOrEqualTo(2 * 84);
    }

    @ParameterizedTest
    @ValueSource(strings = {"TOKEN_BUCKET", "SLIDING_WINDOW", "FIXED_WINDOW"})
    void waitersAreServedInTheOrderOfTheirArrivalOnEitherInstance(Algorithm algorithm) {
        Policy policy = Policy.of(
                        "p", Limit.builder("l", "1/300ms").algorithm(algorithm).build())
                .withPauses();
        List<Integer> served = new CopyOnWriteArrayList<>();
        List<CompletableFuture<?>> waiters = new ArrayList<>();
        limiters.get(0).tryAcquire(policy, VENDOR);
        calls.set(0);

        for (int instance : new int[] {0, 0, 0, 1, 1, 0, 1, 1}) {
            int arrival = waiters.size();
            waiters.add(
                    limiters.get(instance).acquireAsync(policy, VENDOR, PATIENT).thenRun(() -> served.add(arrival)));
            pause(10);
        }
        waiters.forEach(CompletableFuture::join);

        assertThat(served).isSorted();
        assertThat(calls.get()).isLessThanOrEqualTo(2 * 8);
    }

    @Test
    void aQuotasWaitersPassWhenItRenews() {
        Policy policy = Policy.of("p", Limit.of("l", "6/month"));
        Instant renewal = Instant.now().plusSeconds(2);
        Caller account = VENDOR.withBillingAnchor(renewal, ZoneOffset.UTC);
        limiters.get(0).tryAcquire(policy, account, 6);

        List<CompletableFuture<Decision>> waiters = IntStream.range(0, 8)
                .mapToObj(i -> limiters.get(i % 2).acquireAsync(policy, account, PATIENT))
                .toList();

        assertThat(waiters).filteredOn(it -> it.join().admitted()).hasSize(6);
        assertThat(calls.get() - 1).isLessThanOrEqualTo(2 * 8);
    }

    @Test
    void theWaitersOfADeadInstanceHoldNobodyUpForLongerThanTheirTurns() {
        Policy policy = Policy.of("p", Limit.of("l", "1/300ms"));
        limiters.get(0).tryAcquire(policy, VENDOR);
        RateLimiter dying = new RateLimiter(new Store() {
            private final AtomicInteger left = new AtomicInteger(3);

            @Override
            public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
                return left.getAndDecrement() > 0 ? one.apply(operations) : new CompletableFuture<>();
            }
        });
        IntStream.range(0, 3)
                .forEach(i ->
                        assertThat(dying.acquireAsync(policy, VENDOR, PATIENT)).isNotNull());
        pause(20);

        long start = System.nanoTime();
        assertThat(acquire(limiters.get(1), policy).admitted()).isTrue();

        assertThat(millisSince(start)).isLessThan(5_000);
    }

    @Test
    void aPauseOnOneInstanceHoldsTheWaitersOfAnother() {
        Policy policy = Policy.of("p", Limit.of("l", "2/500ms")).withPauses();
        limiters.get(0).tryAcquire(policy, VENDOR, 2);
        admittedAt.clear();
        long start = System.nanoTime();
        limiters.get(0).pause(policy, VENDOR, ofMillis(1_200)).join();

        List<Long> waits = Race.run(4, 4, i -> {
            assertThat(acquire(limiters.get(i % 2), policy).admitted()).isTrue();
            return millisSince(start);
        });

        assertThat(waits).allMatch(wait -> wait >= 1_190);
        assertThat(waits).filteredOn(wait -> wait >= 1_690).hasSizeGreaterThanOrEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(ints = {20, 60})
    void parallelSignInsThatAreRefundedAllPass(int requests) {
        Policy policy = signIns();

        List<Decision> decisions = Race.run(requests, requests, i -> signIn(limiters.get(i % 2), policy, true));

        assertThat(decisions).allMatch(Decision::admitted);
        assertThat(limiters.get(0).usage(policy, VENDOR).usage("l").used()).hasValue(0);
    }

    @Test
    void ofParallelWrongSignInsFivePassAndTheRestAreRefusedWhenThoseAreSettled() {
        Policy policy = signIns();

        long start = System.nanoTime();
        List<Decision> decisions = Race.run(200, 200, i -> signIn(limiters.get(i % 2), policy, false));

        assertThat(millisSince(start)).isLessThan(7_000);
        assertThat(decisions).filteredOn(Decision::admitted).hasSize(5);
        assertThat(decisions.stream().flatMap(it -> it.retryAfter().stream()).filter(wait -> wait.toMinutes() < 14))
                .as("those beyond the 96 that may wait on each instance")
                .hasSizeLessThanOrEqualTo(8)
                .allMatch(wait -> wait.toMillis() <= 1_000);
        calls.set(0);
        assertThat(limiters.get(1).tryAcquire(policy, VENDOR).admitted()).isFalse();
        assertThat(calls).hasValue(1);
    }

    @Test
    void aSteadyStreamOfSignInsOnOneInstanceDoesNotStarveAnother() {
        Policy policy = signIns();
        CompletableFuture<Decision> other = new CompletableFuture<>();
        CompletableFuture<?> busy = CompletableFuture.runAsync(() -> Race.run(20, 20, i -> {
            while (!other.isDone()) {
                assertThat(signIn(limiters.get(0), policy, true).admitted()).isTrue();
            }
            return i;
        }));
        await().until(() -> admittedAt.size() > 10);

        other.complete(signIn(limiters.get(1), policy, true));

        assertThat(other.join().admitted()).isTrue();
        busy.join();
    }

    private static Policy signIns() {
        return Policy.of("p", Limit.builder("l", "5/15m").awaitsRefunds(true).build());
    }

    private static Decision signIn(RateLimiter limiter, Policy policy, boolean right) {
        Decision decision = limiter.tryAcquire(policy, VENDOR);
        if (decision.admitted()) {
            pause(100);
            decision.permit().settle(usage -> right).join();
        }
        return decision;
    }

    /** Half of the threads are on each instance, and each asks again when it has done its work. Returns the waits. */
    private List<Long> inTurns(int threads, int requests, Policy policy, long workMillis) {
        AtomicInteger left = new AtomicInteger(requests);
        return Race.run(threads, threads, thread -> {
                    List<Long> waits = new ArrayList<>();
                    while (left.getAndDecrement() > 0) {
                        long start = System.nanoTime();
                        Decision decision = acquire(limiters.get(thread % 2), policy);
                        try (Permit permit = decision.permit()) {
                            assertThat(decision.admitted()).isTrue();
                            assertThat(permit.needsSettlement()).isEqualTo(workMillis > 0);
                            waits.add(millisSince(start));
                            pause(workMillis);
                        }
                    }
                    return waits;
                })
                .stream()
                .flatMap(List::stream)
                .toList();
    }

    private void report(String what, int requests, List<Long> waits) {
        System.out.printf(
                "%s: %d calls for %d requests, longest wait %d ms%n",
                what, calls.get(), requests, waits.stream().max(Long::compare).orElseThrow());
    }

    private static Decision acquire(RateLimiter limiter, Policy policy) {
        try {
            return limiter.acquire(policy, VENDOR, PATIENT);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void pause(long millis) {
        long end = System.nanoTime() + MILLISECONDS.toNanos(millis);
        while (end - System.nanoTime() > 0) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }

    private static long millisSince(long start) {
        return NANOSECONDS.toMillis(System.nanoTime() - start);
    }

    private RedisStore connect() {
        return TestRedisStores.isolated(RedisStore.builder(RedisProcess.shared().uri()))
                .keyPrefix(prefix)
                .connect();
    }

    private RateLimiter counted(Store store) {
        return new RateLimiter(new Store() {
            @Override
            public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
                if (operations.get(0).action() != Action.ENFORCE) {
                    return store.apply(operations);
                }
                calls.incrementAndGet();
                return store.apply(operations).thenApply(readings -> {
                    if (Verdict.of(operations, readings) == Verdict.ADMITTED) {
                        admittedAt.add(readings.get(0).time());
                    }
                    return readings;
                });
            }

            @Override
            public long millis() {
                return store.millis();
            }
        });
    }
}
