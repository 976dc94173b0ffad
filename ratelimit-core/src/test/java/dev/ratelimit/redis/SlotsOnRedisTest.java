package dev.ratelimit.redis;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Action;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Slots and settlements on two instances, through the faults that leak or drop them. */
class SlotsOnRedisTest {

    private static final Duration LEASE = ofSeconds(2);

    @AutoClose
    private final RedisProcess redis = RedisProcess.start("appendonly yes");

    @AutoClose
    private final FaultyProxy proxy = new FaultyProxy(redis);

    @AutoClose
    private final RedisStore store = builder(proxy.uri()).timeout(ofSeconds(1)).connect();

    @AutoClose
    private final RedisStore otherStore = builder(redis.uri()).connect();

    private final RateLimiter limiter = new RateLimiter(store);
    private final RateLimiter other = new RateLimiter(otherStore);
    private final Caller ann = Caller.of("account", "ann");
    private final Policy brief = slots(2, LEASE);
    private final Policy lasting = slots(2, Duration.ofMinutes(10));

    @Test
    void twoInstancesNeverHoldMoreThanTheSlotsAndLeaveNone() {
        Policy policy = slots(5, Duration.ofMinutes(10));
        AtomicInteger held = new AtomicInteger();

        List<Integer> seen = Race.run(32, 3_000, i -> {
            Decision decision = (i % 2 == 0 ? limiter : other).tryAcquire(policy, ann);
            if (!decision.admitted()) {
                return 0;
            }
            int now = held.incrementAndGet();
            other.usage(policy, ann);
            held.decrementAndGet();
            decision.permit().close();
            return now;
        });

        assertThat(seen).allMatch(count -> count <= 5).anyMatch(count -> count > 1);
        assertThat(held(policy)).isZero();
    }

    @Test
    void twoInstancesReserveExactlyWhatFits() {
        Policy policy = Policy.of(
                "p",
                Limit.builder("l", "1000/day").unit("tokens").build(),
                Limit.concurrent("slots", 30).build());

        List<Decision> decisions =
                Race.run(32, 200, i -> (i % 2 == 0 ? limiter : other).tryAcquire(policy, ann, Map.of("tokens", 40L)));

        assertThat(decisions).filteredOn(Decision::admitted).hasSize(25);
        decisions.forEach(decision -> decision.permit().report("tokens", 4));
        decisions.forEach(decision -> decision.permit().close());
        assertThat(other.usage(policy, ann).usages())
                .extracting(usage -> usage.used().orElseThrow())
                .containsExactly(100L, 0L);
    }

    @Test
    void aReleaseOrASmallerCostOnOneInstanceEndsARefusalOnAnotherAtOnce() {
        Policy tokens =
                Policy.of("q", Limit.builder("l", "10/day").unit("tokens").build());
        for (Policy policy : List.of(slots(1, LEASE), tokens)) {
            Permit permit = limiter.tryAcquire(
                            policy, ann, Map.of(policy.limit("l").unit(), 10L))
                    .permit();
            assertThat(other.tryAcquire(policy, ann).admitted()).isFalse();

            permit.report("tokens", 1);
            permit.close();

            Decision next = other.tryAcquire(policy, ann);
            assertThat(next.admitted()).isTrue();
            next.permit().close();
        }
    }

    @Test
    void aLongRequestKeepsItsSlotAndAKilledInstanceLosesItsWithinTheLease() {
        Permit living = other.tryAcquire(brief, ann).permit();
        Permit killed = limiter.tryAcquire(brief, ann).permit();
        await().during(LEASE.multipliedBy(2)).until(() -> held(brief) == 2);

        store.close();

        await().atMost(LEASE.plusSeconds(2)).until(() -> held(brief) == 1);
        living.close();
        assertThat(held(brief)).isZero();
        killed.close();
    }

    @Test
    void aRequestThatThrowsOrTimesOutLeavesNoSlot() {
        assertThatIllegalStateException().isThrownBy(() -> {
            try (Permit permit = limiter.tryAcquire(lasting, ann).permit()) {
                assertThat(permit.needsSettlement()).isTrue();
                throw new IllegalStateException("the handler failed");
            }
        });
        proxy.delayReplies(300);

        CompletableFuture<Decision> cancelled = limiter.tryAcquireAsync(lasting, ann);
        CompletableFuture<Decision> timedOut =
                limiter.acquireAsync(lasting, ann, ofSeconds(5)).orTimeout(50, TimeUnit.MILLISECONDS);
        cancelled.cancel(false);

        await().until(timedOut::isCompletedExceptionally);
        await().during(ofMillis(500)).until(() -> held(lasting) == 0);
    }

    @Test
    void aRenewalUnderWayDoesNotTakeAReleasedSlotAgain() {
        CompletableFuture<Void> renewing = new CompletableFuture<>();
        CompletableFuture<Void> arrives = new CompletableFuture<>();
        RateLimiter slow =
                new RateLimiter(operations -> operations.get(0).action() == Action.FORCE && renewing.complete(null)
                        ? arrives.thenCompose(late -> store.apply(operations))
                        : store.apply(operations));
        Permit permit = slow.tryAcquire(brief, ann).permit();
        renewing.join();

        CompletableFuture<Void> settled = permit.settle();
        arrives.complete(null);
        settled.join();

        assertThat(held(brief)).isZero();
    }

    @Test
    void inAnOutageEachInstanceHasTheSlotsAndNoneLeaksAfterwards() {
        Permit before = limiter.tryAcquire(lasting, ann).permit();
        Permit elsewhere = other.tryAcquire(lasting, ann).permit();
        redis.kill();
        await().until(() -> !limiter.usage(lasting, ann).usage("l").known());

        Decision during = limiter.tryAcquire(lasting, ann);
        assertThat(List.of(during, limiter.tryAcquire(lasting, ann)))
                .extracting(Decision::admitted)
                .containsExactly(true, false);
        before.close();
        limiter.tryAcquire(lasting, ann).permit().close();
        elsewhere.close();
        redis.launch();

        // Redis hears of the two releases, and of the slot that is still in use.
        await().until(() ->
                Stream.of(store, otherStore).allMatch(it -> it.status().equals(StoreStatus.AVAILABLE)));
        await().during(ofMillis(700)).until(() -> held(lasting) == 1);
        during.permit().close();
        assertThat(held(lasting)).isZero();
    }

    @Test
    void slotsThatRedisHasLostAreTakenAgain() {
        try (Permit permit = limiter.tryAcquire(brief, ann).permit()) {
            redis.admin().flushall();

            await().until(() -> permit.needsSettlement() && held(brief) == 1);
        }
    }

    @Test
    void aDeadInstancesSlotEndsAfterItsLeaseThoughTheClockSteppedBack() {
        FakeClock clock = new FakeClock();
        try (RedisStore onClock =
                TestRedisStores.onClock(builder(redis.uri()), clock).connect()) {
            RateLimiter stepping = new RateLimiter(onClock);
            Permit dead = stepping.tryAcquire(lasting, ann).permit();

            clock.advance(-3_600_000);
            assertThat(stepping.usage(lasting, ann).usage("l").used()).hasValue(1);
            clock.advance(600_000);

            assertThat(stepping.usage(lasting, ann).usage("l").used()).hasValue(0);
            dead.close();
        }
    }

    private long held(Policy policy) {
        return other.usage(policy, ann).usage("l").used().orElse(-1);
    }

    private static Policy slots(long count, Duration lease) {
        return Policy.of("p", Limit.concurrent("l", count).lease(lease).build());
    }

    private static RedisStore.Builder builder(RedisURI uri) {
        return TestRedisStores.isolated(RedisStore.builder(uri)).keyPrefix("rl");
    }
}
