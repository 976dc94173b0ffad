package dev.ratelimit.redis;

import static dev.ratelimit.redis.FlakyStore.FirstCall.ANSWERED_LATE;
import static dev.ratelimit.redis.FlakyStore.FirstCall.NOT_SENT;
import static dev.ratelimit.redis.FlakyStore.FirstCall.SKIPPED_LATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.OnOutage;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.outage.OutageGuard;
import dev.ratelimit.internal.outage.SavedUsage;
import dev.ratelimit.internal.outage.WriteBack;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.FlakyStore.FirstCall;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What Redis has counted after an outage, against what it would have counted without one. */
class OutageHistoriesTest {

    private static final int HISTORIES = Integer.getInteger("histories", 150);
    private static final long MAX_BYTES = 1 << 20;

    private record Reservation(long cost, List<Permit> permits) {}

    private final FakeClock clock = new FakeClock();
    private final StoreClock time = new StoreClock(clock, true);
    private final Session session = new Session(
            Seeds.of(RedisProcess.shared().uri()),
            TestRedisStores.connector(),
            new Script(new Keys(UUID.randomUUID().toString()), time));
    private final FlakyStore redis = new FlakyStore(session.dispatcher);
    private final Caller ann = Caller.of("account", "ann");

    @TempDir
    Path folder;

    private OutageGuard guard;
    private final RateLimiter limiter = new RateLimiter(operations -> guard.apply(operations, redis, redis.deadline()));
    private final RateLimiter neverAway = new RateLimiter(new MemoryStore(clock, 1 << 26));

    @BeforeEach
    void start() {
        session.router.start();
        startInstance();
    }

    @AfterEach
    void stop() {
        session.close(() -> {});
    }

    @ParameterizedTest
    @EnumSource(names = "CONCURRENCY", mode = EnumSource.Mode.EXCLUDE)
    void randomChargesFinalCostsAndRefundsCountAsWithoutTheOutage(Algorithm algorithm) {
        Policy policy = policy(algorithm, OnOutage.LOCAL);
        Policy lenient = Policy.of(
                "lenient",
                algorithm == Algorithm.SLIDING_WINDOW
                        // A write-back may count an eighth of the window too long.
                        ? Limit.builder("l", "100000/68m")
                                .algorithm(algorithm)
                                .unit("tokens")
                                .build()
                        : policy.limit("l"));
        Random random = new Random(algorithm.name().hashCode());

        for (int history = 0; history < HISTORIES; history++) {
            Caller caller = Caller.of("account", "c" + history);
            FirstCall first = List.of(NOT_SENT, ANSWERED_LATE, SKIPPED_LATE).get(history % 3);
            int leaves = random.nextInt(4);
            int returns = leaves + 1 + random.nextInt(10);
            int steps = returns + 1 + random.nextInt(3);
            List<Reservation> open = new ArrayList<>();
            List<String> story = new ArrayList<>();
            long refunded = 0;
            for (int step = 0; step < steps; step++) {
                if (step == leaves) {
                    redis.leave(first);
                    story.add(first.name());
                } else if (step == returns) {
                    comeBack();
                    story.add("back");
                }
                int choice = random.nextInt(5);
                long amount = 1L + random.nextInt(30);
                if (choice == 0) {
                    clock.advance(amount * 60_000);
                    story.add(amount + "m");
                } else if (choice < 3 || open.isEmpty()) {
                    Map<String, Long> cost = Map.of("tokens", amount);
                    open.add(new Reservation(
                            amount,
                            List.of(
                                    limiter.tryAcquire(policy, caller, cost).permit(),
                                    neverAway.tryAcquire(policy, caller, cost).permit(),
                                    neverAway.tryAcquire(lenient, caller, cost).permit())));
                    story.add("+" + amount);
                } else {
                    Reservation reservation = open.remove(random.nextInt(open.size()));
                    // A refund that empties a fixed window closes it, unless the outage's usage reaches Redis first.
                    long cost = algorithm == Algorithm.FIXED_WINDOW ? amount : amount - 1;
                    reservation.permits().forEach(permit -> settle(permit, cost));
                    refunded += Math.max(0, reservation.cost() - cost);
                    story.add(reservation.cost() + "->" + cost);
                }
            }

            // A bucket's refund is worth what the bucket lacks when it is made, and Redis makes it late.
            long doubt = algorithm.isBucket() ? refunded : 0;
            assertThat(used(limiter, policy, caller))
                    .as("%s", story)
                    .isBetween(used(neverAway, policy, caller) - doubt, used(neverAway, lenient, caller) + doubt);
        }
    }

    @ParameterizedTest
    @CsvSource({
        // The charge of 8 refills in 4 minutes.
        "TOKEN_BUCKET,   LOCAL, 0,  13",
        "TOKEN_BUCKET,   LOCAL, 3,  7",
        "TOKEN_BUCKET,   LOCAL, 5,  5",
        "TOKEN_BUCKET,   ADMIT, 0,  13",
        "TOKEN_BUCKET,   ADMIT, 5,  5",
        "FIXED_WINDOW,   LOCAL, 59, 13",
        "FIXED_WINDOW,   LOCAL, 60, 5",
        "FIXED_WINDOW,   ADMIT, 59, 13",
        "FIXED_WINDOW,   ADMIT, 60, 5",
        "SLIDING_WINDOW, LOCAL, 60, 5"
    })
    void aChargeThatRedisSkippedCountsFromWhenItWasMade(Algorithm algorithm, OnOutage mode, long minutes, long used) {
        Policy policy = policy(algorithm, mode);
        redis.leave(SKIPPED_LATE);
        reserve(policy, ann, 8);
        clock.advance(minutes * 60_000);
        reserve(policy, ann, 5);

        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(used);
    }

    @Test
    void aChargeThatRedisSkippedIsRefundedOnce() {
        Policy policy = policy(Algorithm.TOKEN_BUCKET, OnOutage.LOCAL);
        redis.leave(SKIPPED_LATE);
        settle(reserve(policy, ann, 22), 0);
        clock.advance(60_000);
        reserve(policy, ann, 26);

        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(26);
    }

    @Test
    void aSlidingWindowsRefundIsWholeThoughItsChargeWasWrittenBack() {
        Policy policy = policy(Algorithm.SLIDING_WINDOW, OnOutage.LOCAL);
        reserve(policy, ann, 2);
        redis.leave(NOT_SENT);
        Permit permit = reserve(policy, ann, 25);
        comeBack();

        settle(permit, 17);

        assertThat(used(limiter, policy, ann)).isEqualTo(19);
    }

    @Test
    void aSlidingWindowsRefundIsWholeInTheOutageToo() {
        Policy policy = policy(Algorithm.SLIDING_WINDOW, OnOutage.LOCAL);
        Permit permit = reserve(policy, ann, 90_000);
        clock.advance(60_000);
        reserve(policy, ann, 1);
        redis.leave(NOT_SENT);

        settle(permit, 100);

        assertThat(limiter.tryAcquire(policy, ann, Map.of("tokens", 99_899L)).admitted())
                .isTrue();
        assertThat(limiter.tryAcquire(policy, ann, Map.of("tokens", 1L)).admitted())
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        // 1,000 requests in 50 minutes, of which a bucket regains 99.
        "TOKEN_BUCKET,   LOCAL, 1, 901",
        "TOKEN_BUCKET,   ADMIT, 1, 901",
        "FIXED_WINDOW,   LOCAL, 1, 1000",
        "FIXED_WINDOW,   ADMIT, 1, 1000",
        "SLIDING_WINDOW, LOCAL, 8, 1000",
        "QUOTA,          LOCAL, 1, 1000"
    })
    void aBusyCallersUsageTakesFewWriteBacks(Algorithm algorithm, OnOutage mode, int most, long used) {
        Policy policy = policy(algorithm, mode);
        redis.leave(NOT_SENT);
        for (int request = 0; request < 1000; request++) {
            clock.advance(3_000);
            reserve(policy, ann, 1);
        }

        comeBack();

        assertThat(redis.writeBacks).hasSizeBetween(1, most);
        assertThat(used(limiter, policy, ann)).isEqualTo(used);
    }

    @ParameterizedTest
    @EnumSource(names = "CONCURRENCY", mode = EnumSource.Mode.EXCLUDE)
    void whatHasEndedIsNotSent(Algorithm algorithm) {
        Policy policy = policy(algorithm, OnOutage.LOCAL);
        Permit earlier = reserve(policy, ann, 9);
        redis.leave(NOT_SENT);
        settle(earlier, 1);
        reserve(policy, ann, 9);
        clock.advance(3_600_000);
        int calls = redis.calls;

        comeBack();

        assertThat(redis.calls).isEqualTo(calls);
    }

    @ParameterizedTest
    @CsvSource({"SKIPPED_LATE, 3", "ANSWERED_LATE, 3", "REPLY_LOST, 3", "REQUEST_LOST, 9"})
    void aDeferredRefundThatMeetsAnotherOutageIsNeverMadeTwice(FirstCall trouble, long used) {
        Policy policy = policy(Algorithm.FIXED_WINDOW, OnOutage.LOCAL);
        Permit permit = reserve(policy, ann, 9);
        redis.leave(NOT_SENT);
        settle(permit, 3);
        redis.comeBack();

        redis.leave(trouble);
        guard.writeBack(redis);
        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(used);
    }

    @ParameterizedTest
    @EnumSource(names = "NOT_SENT", mode = EnumSource.Mode.EXCLUDE)
    void theReleaseOfASlotInDoubtIsRepeatedUntilItIsConfirmed(FirstCall trouble) {
        Policy policy = Policy.of("p", Limit.concurrent("l", 3).build());
        redis.leave(FirstCall.REPLY_LOST);
        limiter.tryAcquire(policy, ann).permit().close();
        redis.comeBack();

        redis.leave(trouble);
        guard.writeBack(redis);
        comeBack();

        assertThat(used(limiter, policy, ann)).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aSlotOfARequestThatGotA503IsReleased(FirstCall trouble) {
        Policy policy = Policy.builder("p")
                .limit(Limit.concurrent("l", 3).build())
                .onOutage(OnOutage.UNAVAILABLE)
                .build();
        redis.leave(trouble);

        assertThat(limiter.tryAcquire(policy, ann).admitted()).isFalse();

        comeBack();
        assertThat(used(limiter, policy, ann)).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aQuotaWithoutRefundsIsExactWhateverBecomesOfACall(FirstCall trouble) {
        Policy policy = Policy.of("p", Limit.of("l", "100/month"));
        limiter.tryAcquire(policy, ann, 40);
        redis.leave(trouble);
        limiter.tryAcquire(policy, ann, 7);
        limiter.tryAcquire(policy, ann, 2);

        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(49);
    }

    @Test
    void finalCostsPutABucketIntoDebtAndOtherUsageDoesNot() {
        Policy policy = policy(Algorithm.TOKEN_BUCKET, OnOutage.ADMIT);
        redis.leave(NOT_SENT);
        settle(reserve(policy, ann, 90_000), 90_010);
        settle(reserve(policy, ann, 90_000), 90_020);

        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(100_030);
    }

    @Test
    void aFixedWindowEndsAPeriodAfterItsFirstRequestAndAPauseWithTheLongest() {
        Policy window = policy(Algorithm.FIXED_WINDOW, OnOutage.ADMIT);
        Policy vendor = Policy.of("vendor", Limit.of("l", "1000/s")).withPauses();
        redis.leave(NOT_SENT);
        for (int request = 0; request < 2; request++) {
            reserve(window, ann, 1);
            limiter.pause(vendor, ann, Duration.ofMinutes(30)).join();
            clock.advance(600_000);
        }

        comeBack();

        assertThat(limiter.usage(window, ann).usage("l").resetAfter()).hasValue(Duration.ofMinutes(40));
        assertThat(limiter.tryAcquire(vendor, ann).retryAfter()).hasValue(Duration.ofMinutes(20));
    }

    @Test
    void aQuotasRefundOutlastsARestartInTheOutage() {
        Policy policy = policy(Algorithm.QUOTA, OnOutage.LOCAL);
        settle(reserve(policy, ann, 30), 20);
        Permit permit = reserve(policy, ann, 9);
        redis.leave(NOT_SENT);
        settle(permit, 4);

        guard.save();
        startInstance();
        comeBack();

        assertThat(used(limiter, policy, ann)).isEqualTo(24);
        assertThat(redis.writeBacks).extracting(WriteBack::amount).containsExactly(-5L);
    }

    @Test
    void theRefundOfAChargeThatFoundNoRoomTakesNothingFromRedis() {
        Policy policy = policy(Algorithm.FIXED_WINDOW, OnOutage.LOCAL);
        reserve(policy, ann, 50);
        redis.leave(NOT_SENT);
        IntStream.range(0, 500).forEach(i -> reserve(policy, Caller.of("account", "c" + i), 1));

        settle(reserve(policy, ann, 20), 0);

        comeBack();
        assertThat(used(limiter, policy, ann)).isEqualTo(50);
    }

    @Test
    void aBillingAnchorOutlastsARestartInTheOutage() {
        Policy policy = Policy.of("p", Limit.of("l", "100/month"));
        Caller moved = ann.withBillingAnchor(Instant.parse("2026-12-10T00:00:00Z"), ZoneOffset.UTC);
        limiter.tryAcquire(policy, ann.withBillingAnchor(Instant.parse("2026-12-12T00:00:00Z"), ZoneOffset.UTC), 40);
        redis.leave(NOT_SENT);
        limiter.tryAcquire(policy, moved, 5);

        assertThat(guard.save()).get().asString().contains("It is saved in");
        startInstance();
        comeBack();

        assertThat(redis.writeBacks)
                .singleElement()
                .matches(usage -> usage.target().anchored());
        assertThat(used(limiter, policy, moved)).isEqualTo(45);
    }

    @ParameterizedTest
    @CsvSource({"FIXED_WINDOW, 409", "QUOTA, 819"})
    void madeUpCallersFillOnlyTheirShareOfTheRoom(Algorithm algorithm, int entries) {
        Policy policy = policy(algorithm, OnOutage.LOCAL);
        redis.leave(NOT_SENT);

        IntStream.range(0, 1000).forEach(i -> reserve(policy, Caller.of("account", "c" + i), 1));
        comeBack();

        assertThat(redis.writeBacks).hasSize(entries);
        redis.leave(NOT_SENT);
        reserve(policy, ann, 7);
        comeBack();
        assertThat(used(limiter, policy, ann)).isEqualTo(7);
    }

    private void startInstance() {
        guard = new OutageGuard(time, MAX_BYTES, new SavedUsage(List.of(folder), new Digest(0, 0)));
        guard.loadSaved();
    }

    private void comeBack() {
        redis.comeBack();
        guard.writeBack(redis);
    }

    /** Large enough to admit everything. A bucket regains two tokens a minute. */
    private static Policy policy(Algorithm algorithm, OnOutage mode) {
        Limit.Builder limit =
                algorithm.isBucket() ? Limit.builder("l", "120/h").burst(100_000) : Limit.builder("l", "100000/h");
        return Policy.builder("p")
                .limit(limit.algorithm(algorithm).unit("tokens").build())
                .onOutage(mode)
                .build();
    }

    private Permit reserve(Policy policy, Caller caller, long tokens) {
        return limiter.tryAcquire(policy, caller, Map.of("tokens", tokens)).permit();
    }

    private static void settle(Permit permit, long tokens) {
        permit.report("tokens", tokens);
        permit.close();
    }

    private static long used(RateLimiter limiter, Policy policy, Caller caller) {
        return limiter.usage(policy, caller).usage("l").used().orElseThrow();
    }
}
