package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.OnOutage;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Slots, final costs, pauses and waiters. The clock stands still, so that no lease runs out to hide a leak. */
class SettlementsInOutagesTest {

    private static final Duration TIMEOUT = Duration.ofMillis(500);
    private static final Limit SLOTS = Limit.concurrent("slots", 3).build();
    private static final Policy STREAMS = Policy.of("streams", SLOTS);
    private static final Policy TOKENS = Policy.of(
            "tokens",
            Stream.of(Algorithm.TOKEN_BUCKET, Algorithm.FIXED_WINDOW, Algorithm.SLIDING_WINDOW, Algorithm.QUOTA)
                    .map(algorithm -> Limit.builder(algorithm.name().replace('_', '-'), "1000/h")
                            .algorithm(algorithm)
                            .unit("tokens")
                            .build())
                    .toArray(Limit[]::new));

    /** What becomes of a call that is sent as the trouble begins. */
    enum Trouble {
        NOT_SENT,
        ANSWERED_LATE,
        REPLY_LOST
    }

    @AutoClose
    private final RedisProcess redis = RedisProcess.start("appendonly yes");

    @AutoClose
    private final FaultyProxy proxy = new FaultyProxy(redis);

    private final FakeClock clock = new FakeClock();

    @AutoClose
    private final RedisStore store = connect(RedisStore.builder(proxy.uri()));

    @AutoClose
    private final RedisStore otherStore = connect(RedisStore.builder(redis.uri()));

    private final RateLimiter limiter = new RateLimiter(store);
    private final RateLimiter other = new RateLimiter(otherStore);
    private final Caller ann = Caller.of("account", "ann");

    @Test
    void slotsAreLocalAndReachRedisOnlyIfTheyAreStillHeld() {
        Permit releasedMeanwhile = take();
        Permit heldThroughout = take();
        begin(Trouble.NOT_SENT);

        Permit brief = take();
        assertThat(limiter.tryAcquire(STREAMS, ann).admitted()).isFalse();
        List.of(brief, releasedMeanwhile).forEach(Permit::close);
        Permit heldAfterwards = take();
        end(Trouble.NOT_SENT);

        awaitUsed(STREAMS, 2);
        List.of(heldThroughout, heldAfterwards).forEach(Permit::close);
        awaitUsed(STREAMS, 0);
        begin(Trouble.NOT_SENT);
        assertThat(Stream.generate(this::take).limit(3).toList()).hasSize(3).allSatisfy(Permit::close);
    }

    @ParameterizedTest
    @CsvSource({"ANSWERED_LATE, LOCAL", "ANSWERED_LATE, UNAVAILABLE", "REPLY_LOST, LOCAL", "REPLY_LOST, UNAVAILABLE"})
    void aSlotThatRedisGaveTooLateDoesNotLeak(Trouble trouble, OnOutage onOutage) {
        Policy policy =
                Policy.builder("streams").limit(SLOTS).onOutage(onOutage).build();
        begin(trouble);

        Decision decision = limiter.tryAcquire(policy, ann);
        decision.permit().close();

        assertThat(decision.usage("slots").known()).isFalse();
        end(trouble);
        awaitUsed(policy, 0);
    }

    @ParameterizedTest
    @EnumSource
    void aReleaseGetsThroughInTheEnd(Trouble trouble) {
        Permit permit = take();
        begin(trouble);

        permit.close();

        end(trouble);
        awaitUsed(STREAMS, 0);
    }

    @ParameterizedTest
    @CsvSource({
        "NOT_SENT, 30",
        "NOT_SENT, 700",
        "ANSWERED_LATE, 30",
        "ANSWERED_LATE, 700",
        "REPLY_LOST, 30",
        "REPLY_LOST, 700"
    })
    void aFinalCostThatIsSettledAsTheTroubleBeginsCountsOnce(Trouble trouble, long cost) {
        Permit permit = reserve(100);
        begin(trouble);

        settle(permit, cost);

        end(trouble);
        awaitUsed(TOKENS, cost);
    }

    @ParameterizedTest
    @CsvSource({"NOT_SENT, 30", "NOT_SENT, 300", "ANSWERED_LATE, 30", "ANSWERED_LATE, 300"})
    void reservationsOfAnOutageAreSettledInItOrAfterIt(Trouble trouble, long cost) {
        begin(trouble);
        List<Permit> permits = Race.run(3, 3, i -> reserve(100));

        settle(permits.get(0), cost);
        end(trouble);
        awaitUsed(TOKENS, cost + 200);
        settle(permits.get(1), cost);

        awaitUsed(TOKENS, 2 * cost + 100);
    }

    @Test
    void aFinalCostsDebtHoldsInTheOutageAndAfterARestart() {
        Permit permit = reserve(100);
        begin(Trouble.NOT_SENT);

        settle(permit, 2500);

        assertThat(limiter.tryAcquire(TOKENS, ann, Map.of("tokens", 1L)).usages())
                .allMatch(Usage::refused);
        store.close();
        redis.launch();
        store.reopen();
        awaitUsed(TOKENS, 2500);
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL", "ADMIT"})
    void whatAnOutageAdmitsOverABurstIsNoDebt(OnOutage onOutage) {
        Policy policy = Policy.builder("p")
                .limit(Limit.builder("l", "10/h").burst(10).build())
                .onOutage(onOutage)
                .build();
        begin(Trouble.NOT_SENT);
        Race.run(2, 100, i -> (i % 2 == 0 ? limiter : other).tryAcquire(policy, ann));

        end(Trouble.NOT_SENT);
        limiter.usage(policy, ann);

        awaitUsed(policy, 10);
        assertThat(limiter.tryAcquire(policy, ann).retryAfter()).hasValue(Duration.ofMinutes(6));
    }

    @Test
    void usageUnderABillingAnchorThatHasMovedIsAddedToTheRunningCount() {
        Policy policy = Policy.of("p", Limit.of("l", "100/month"));
        Caller before = ann.withBillingAnchor(Instant.parse("2026-12-12T00:00:00Z"), ZoneOffset.UTC);
        Caller after = ann.withBillingAnchor(Instant.parse("2026-12-10T00:00:00Z"), ZoneOffset.UTC);
        limiter.tryAcquire(policy, before, 40);
        begin(Trouble.NOT_SENT);

        limiter.tryAcquire(policy, after, 5);

        end(Trouble.NOT_SENT);
        assertThat(limiter.usage(policy, after).usage("l"))
                .returns(45L, usage -> usage.used().orElseThrow())
                .returns(
                        "2027-02-12T00:00:00Z",
                        usage -> usage.resetAt().orElseThrow().toString());
    }

    @ParameterizedTest
    @EnumSource
    void aPauseReachesAllInstancesAndEndsOnTime(Trouble trouble) {
        Policy vendor = Policy.of("vendor", Limit.of("l", "1000/s")).withPauses();
        begin(trouble);

        limiter.pause(vendor, ann, Duration.ofSeconds(60)).join();
        clock.advance(20_000);

        assertThat(limiter.tryAcquire(vendor, ann).admitted()).isFalse();
        end(trouble);
        assertThat(Stream.of(limiter, other)
                        .map(it -> it.tryAcquire(vendor, ann).retryAfter().orElseThrow()))
                .containsOnly(Duration.ofSeconds(40));
    }

    @Test
    void signInsThatAwaitRefundsAllPassAndLeaveNoCount() {
        Policy policy =
                Policy.of("p", Limit.builder("l", "5/15m").awaitsRefunds(true).build());
        begin(Trouble.ANSWERED_LATE);

        List<Boolean> admitted = Race.run(20, 20, i -> {
            Decision decision = limiter.tryAcquire(policy, ann);
            decision.permit().settle(usage -> true).join();
            return decision.admitted();
        });

        assertThat(admitted).containsOnly(true);
        end(Trouble.ANSWERED_LATE);
        awaitUsed(policy, 0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWaiterForASlotIsServedAcrossTheStartOrTheEnd(boolean acrossTheStart) throws Exception {
        if (!acrossTheStart) {
            begin(Trouble.NOT_SENT);
        }
        List<Permit> held = Stream.generate(this::take).limit(3).toList();
        CompletableFuture<Decision> waiter = limiter.acquireAsync(STREAMS, ann, Duration.ofSeconds(60));
        if (acrossTheStart) {
            begin(Trouble.NOT_SENT);
            assertThat(waiter).isNotDone();
        } else {
            end(Trouble.NOT_SENT);
        }

        held.forEach(Permit::close);

        Decision served = waiter.get(30, SECONDS);
        assertThat(served.admitted()).isTrue();
        served.permit().close();
        if (acrossTheStart) {
            end(Trouble.NOT_SENT);
        }
        awaitUsed(STREAMS, 0);
    }

    @Test
    void onAClusterAPermitSpansANodeThatIsAwayAndOneThatIsNot() {
        try (RedisCluster cluster = new RedisCluster("appendonly yes");
                RedisStore clustered = connect(RedisStore.clusterBuilder(cluster.uris()))) {
            RateLimiter spanning = new RateLimiter(clustered);
            List<Caller> callers = List.of(callerOn(0), callerOn(1));
            Limit quota = TOKENS.limit("quota");
            IntFunction<List<Claim>> claims = tokens -> callers.stream()
                    .flatMap(caller ->
                            Stream.of(Claim.of(STREAMS, SLOTS, caller, 1), Claim.of(TOKENS, quota, caller, tokens)))
                    .toList();
            Permit early = spanning.tryAcquire(claims.apply(300)).permit();
            cluster.node(0).kill();
            await().until(() -> !clustered.status().serving());

            Permit late = spanning.tryAcquire(claims.apply(300)).permit();
            settle(early, 500);
            spanning.tryAcquire(List.of(Claim.of(TOKENS, quota, callers.get(1), 100)));
            // The first caller has room, locally, and the second has not.
            assertThat(spanning.tryAcquire(claims.apply(150)).admitted()).isFalse();
            settle(late, 50);
            cluster.node(0).launch();

            await().atMost(60, SECONDS)
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(callers.stream()
                                    .flatMap(caller -> Stream.of(
                                            spanning.usage(STREAMS, caller).usage("slots"),
                                            spanning.usage(TOKENS, caller).usage("quota")))
                                    .map(usage -> usage.used().orElseThrow()))
                            .containsExactly(0L, 550L, 0L, 650L));
        }
    }

    @Test
    void onAClusterANodeThatStallsLeavesTheOtherPartToRedis() {
        try (RedisCluster cluster = new RedisCluster();
                RedisStore clustered = TestRedisStores.savingApart(RedisStore.clusterBuilder(cluster.uris()))
                        .timeout(Duration.ofSeconds(1))
                        .connect()) {
            List<Claim> claims = Stream.of(callerOn(0), callerOn(1))
                    .map(caller -> Claim.of(STREAMS, SLOTS, caller, 1))
                    .toList();
            cluster.node(0).pause();

            Decision decision = new RateLimiter(clustered).tryAcquire(claims);

            cluster.node(0).resume();
            decision.permit().close();
            assertThat(decision.usages()).extracting(Usage::known).containsExactly(false, true);
        }
    }

    private static Caller callerOn(int node) {
        return IntStream.range(0, 100)
                .mapToObj(i -> Caller.of("account", "c" + i))
                .filter(caller -> RedisCluster.owner(Keys.slot(Digest.of("account", caller.id()))) == node)
                .findFirst()
                .orElseThrow();
    }

    private Permit take() {
        Decision decision = limiter.tryAcquire(STREAMS, ann);
        assertThat(decision.admitted()).isTrue();
        return decision.permit();
    }

    private Permit reserve(long tokens) {
        return limiter.tryAcquire(TOKENS, ann, Map.of("tokens", tokens)).permit();
    }

    private static void settle(Permit permit, long tokens) {
        permit.report("tokens", tokens);
        permit.close();
    }

    private void begin(Trouble trouble) {
        switch (trouble) {
            case NOT_SENT -> {
                redis.kill();
                await().until(() ->
                        !store.status().serving() && !otherStore.status().serving());
            }
            case ANSWERED_LATE -> proxy.setLatency(1000);
            case REPLY_LOST -> proxy.cutBeforeNextReply();
        }
    }

    private void end(Trouble trouble) {
        if (trouble == Trouble.NOT_SENT) {
            redis.launch();
        }
        proxy.setLatency(0);
        await().until(() -> Stream.of(limiter, other)
                .allMatch(
                        it -> it.usage(STREAMS, Caller.EVERYONE).usage("slots").known()));
    }

    /** As the other instance sees it, and lastingly. */
    private void awaitUsed(Policy policy, long used) {
        await().during(Duration.ofMillis(400))
                .untilAsserted(() -> assertThat(other.usage(policy, ann).usages())
                        .allMatch(usage -> usage.used().orElse(-1) == used, "has used " + used));
    }

    private RedisStore connect(RedisStore.Builder builder) {
        return TestRedisStores.onClock(builder.timeout(TIMEOUT), clock).connect();
    }
}
