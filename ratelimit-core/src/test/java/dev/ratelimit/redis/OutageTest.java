package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.OnOutage;
import dev.ratelimit.Outcome;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.outage.OutageGuard;
import dev.ratelimit.internal.outage.SavedUsage;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One instance's behaviour before, during and after an outage. */
class OutageTest {

    private static final Duration TIMEOUT = Duration.ofMillis(500);

    @AutoClose
    private final RedisProcess redis = RedisProcess.start("appendonly yes");

    @AutoClose
    private final FaultyProxy proxy = new FaultyProxy(redis);

    @AutoClose
    private final LogCapture log = new LogCapture();

    private final FakeClock clock = new FakeClock();
    private final Caller ann = Caller.of("account", "ann");
    private final Policy monthly =
            Policy.of("p", Limit.builder("l", "100/month").refundable(true).build());

    @AutoClose
    private RedisStore store = connect();

    private RateLimiter limiter = new RateLimiter(store);

    @ParameterizedTest
    @EnumSource(names = "CONCURRENCY", mode = EnumSource.Mode.EXCLUDE)
    void theSameLimitsHoldLocallyFromTheUsageLastSeen(Algorithm algorithm) {
        Policy policy =
                Policy.of("p", Limit.builder("l", "10/h").algorithm(algorithm).build());
        Caller spent = Caller.of("account", "spent");
        limiter.tryAcquire(policy, ann, 4);
        try (RedisStore other = connect()) {
            new RateLimiter(other).tryAcquire(policy, spent, 10);
        }
        Duration wait = limiter.tryAcquire(policy, spent).retryAfter().orElseThrow();

        stopRedis();

        assertThat(admitted(policy, 20)).isEqualTo(6);
        Decision refusal = limiter.tryAcquire(policy, spent);
        assertThat(refusal.retryAfter()).hasValue(wait);
        assertThat(refusal).hasToString("REFUSED [p.l: unknown]");
        Usage usage = limiter.usage(policy, ann).usage("l");
        assertThat(usage.size()).hasValue(10);
        assertThat(List.of(usage.used(), usage.remaining())).containsOnly(OptionalLong.empty());
        assertThat(List.of(usage.resetAt(), usage.resetAfter())).containsOnly(Optional.empty());
        clock.advance(3_600_000);
        assertThat(admitted(policy, 20)).isEqualTo(10);
    }

    @Test
    void aSteadyCallersSlidingWindowKeepsSliding() {
        Policy policy = Policy.of("p", Limit.of("l", "60/min"));
        for (int request = 0; request < 50; request++) {
            clock.advance(1200);
            limiter.tryAcquire(policy, ann);
        }

        stopRedis();
        clock.advance(30_000);

        assertThat(admitted(policy, 60)).isBetween(32L, 35L);
    }

    @Test
    void aFullSlidingWindowStaysFull() {
        Policy policy = Policy.of("p", Limit.of("l", "100/min"));
        limiter.tryAcquire(policy, ann);
        clock.advance(50_000);
        limiter.tryAcquire(policy, ann, 99);

        stopRedis();
        clock.advance(59_999);

        assertThat(admitted(policy, 60)).isOne();
    }

    @Test
    void refundingAChargeThatRedisNeverGotTakesNothingFromItsCount() {
        limiter.tryAcquire(monthly, ann, 50);
        proxy.goSilent();

        limiter.refund(limiter.tryAcquire(monthly, ann, 40).usages());

        await().until(() -> limiter.usage(monthly, ann).usage("l").known());
        assertThat(used(monthly)).isEqualTo(50);
    }

    @Test
    void aDecisionDoesNotWaitOutASlowReplyToAnother() {
        reconnect(RedisStore.builder(proxy.uri()).timeout(Duration.ofSeconds(2)));
        long calls = redis.scriptCalls();
        proxy.delayReplies(1100);

        CompletableFuture<Decision> first = CompletableFuture.supplyAsync(() -> limiter.tryAcquire(monthly, ann));
        await().pollInterval(Duration.ofMillis(5)).until(() -> redis.scriptCalls() > calls);
        proxy.delayReplies(0);
        CompletableFuture<Decision> second = CompletableFuture.supplyAsync(() -> limiter.tryAcquire(monthly, ann));
        await().pollInterval(Duration.ofMillis(5)).until(() -> redis.scriptCalls() > calls + 1);

        assertThat(first).isNotDone();
        assertThat(List.of(first.join(), second.join()))
                .allMatch(decision -> decision.usage("l").known());
    }

    @Test
    void aPolicyMayAdmitEverythingOrNothing() {
        Limit quota = Limit.of("l", "2/month");
        Policy open =
                Policy.builder("open").limit(quota).onOutage(OnOutage.ADMIT).build();
        Policy closed = Policy.builder("closed")
                .limit(quota)
                .onOutage(OnOutage.UNAVAILABLE)
                .build();
        Policy trial = Policy.builder("trial")
                .limit(Limit.builder("l", "2/min").shadow(true).build())
                .onOutage(OnOutage.UNAVAILABLE)
                .build();
        stopRedis();

        Decision unavailable = limiter.tryAcquire(
                List.of(Claim.of(monthly, monthly.limit("l"), ann, 1), Claim.of(closed, quota, ann, 1)));

        assertThat(unavailable.outcome()).isEqualTo(Outcome.UNAVAILABLE);
        assertThat(unavailable.refusedBy().orElseThrow().policy()).isEqualTo(closed);
        assertThat(unavailable.retryAfter()).isEmpty();
        assertThat(admitted(open, 5)).isEqualTo(5);
        assertThat(admitted(trial, 5)).isEqualTo(5);
        assertThat(limiter.usage(closed, ann).admitted()).isTrue();
        startRedis();
        assertThat(List.of(used(monthly), used(open), used(closed))).containsExactly(0L, 5L, 0L);
    }

    @Test
    void quotaUsageIsWrittenBackInTheBackgroundLessItsRefunds() {
        Decision before = limiter.tryAcquire(monthly, ann, 10);
        limiter.tryAcquire(monthly, ann, 3);
        stopRedis();
        admitted(monthly, 20);
        limiter.refund(limiter.tryAcquire(monthly, ann, 7).usages());
        limiter.refund(before.usages());
        Decision late = limiter.tryAcquire(monthly, ann, 5);
        IntStream.range(0, 500).forEach(i -> limiter.tryAcquire(monthly, Caller.of("k", "" + i)));

        startRedis();

        try (RedisStore other = connect()) {
            RateLimiter observer = new RateLimiter(other);
            await().until(() -> used(observer, monthly, ann) == 28);
            await().until(() ->
                    IntStream.range(0, 500).allMatch(i -> used(observer, monthly, Caller.of("k", "" + i)) == 1));
        }
        limiter.refund(late.usages());
        assertThat(used(monthly)).isEqualTo(23);
    }

    @Test
    void theFirstDecisionAfterAnOutageCountsItsUsage() {
        stopRedis();
        admitted(monthly, 100);

        startRedis();

        assertThat(limiter.tryAcquire(monthly, ann)).hasToString("REFUSED [p.l: 100 of 100]");
    }

    @Test
    void usageGoesToThePeriodItBelongsTo() {
        clock.set("2027-01-31T23:59:59Z");
        stopRedis();
        admitted(monthly, 9);
        limiter.tryAcquire(monthly, Caller.of("k", "january"));
        clock.advance(2_000);
        admitted(monthly, 4);

        startRedis();

        assertThat(used(monthly)).isEqualTo(4);
        assertThat(used(limiter, monthly, Caller.of("k", "january"))).isZero();
    }

    @Test
    void aDecisionWhoseReplyIsLostIsChargedOnce() {
        proxy.cutBeforeNextReply();

        Decision decision = limiter.tryAcquire(monthly, ann);

        assertThat(decision).hasToString("ADMITTED [p.l: unknown]");
        await().until(() -> limiter.usage(monthly, ann).usage("l").known());
        assertThat(used(monthly)).isOne();
    }

    @Test
    void aWriteBackWhoseReplyIsLostIsAppliedOnce() {
        stopRedis();
        limiter.tryAcquire(monthly, ann, 7);
        proxy.cutBeforeReplyToWriteBack();

        redis.launch();
        await().until(() ->
                log.lines().stream().filter(line -> line.endsWith("is back")).count() == 2);
        limiter.tryAcquire(monthly, ann, 2);

        assertThat(used(monthly)).isEqualTo(9);
    }

    @Test
    void aThousandInstancesWriteBackToOneQuota(@TempDir Path folder) {
        Policy policy = Policy.of("p", Limit.of("l", "1000k/month"));
        limiter.tryAcquire(policy, ann, 900_000);
        StoreClock time = new StoreClock(clock, true);
        Seeds seeds = Seeds.of(redis.uri());
        Session away = new Session(seeds, TestRedisStores.connector(), new Script(new Keys("rl"), time));
        Session back = new Session(seeds, TestRedisStores.connector(), new Script(new Keys("rl"), time));
        back.router.start();

        for (int i = 0; i < 1200; i++) {
            OutageGuard instance = new OutageGuard(time, 1 << 20, new SavedUsage(List.of(folder), new Digest(0, 0)));
            new RateLimiter(operations -> instance.apply(operations, away.dispatcher, 0)).tryAcquire(policy, ann);
            instance.writeBack(back.dispatcher);
        }
        List.of(away, back).forEach(session -> session.close(() -> {}));

        assertThat(used(policy)).isEqualTo(901_200);
        assertThat(redis.admin().keys("*").stream()
                        .mapToLong(redis.admin()::strlen)
                        .sum())
                .isLessThan(2_500);
    }

    @Test
    void windowsAndBucketsAreWrittenBackAsFarAsTheyStillCount() {
        Policy policy = Policy.of(
                "p",
                Limit.of("sliding", "60/min"),
                Limit.builder("fixed", "60/min")
                        .algorithm(Algorithm.FIXED_WINDOW)
                        .build(),
                Limit.builder("bucket", "6/min").burst(60).build());
        stopRedis();
        for (int cost : new int[] {20, 10, 5}) {
            limiter.tryAcquire(policy, ann, cost);
            clock.advance(35_000);
        }
        clock.advance(-25_000);

        startRedis();

        // The charges are 80, 45 and 10 seconds old.
        assertThat(limiter.usage(policy, ann).usages())
                .extracting(
                        usage -> usage.used().orElseThrow(),
                        usage -> usage.resetAfter().orElseThrow().toSeconds())
                .containsExactly(tuple(15L, 15L), tuple(5L, 50L), tuple(27L, 270L));
    }

    @Test
    void aWindowsUsageGoesBeforeWhatOtherInstancesChargedSince() {
        Policy policy = Policy.of("p", Limit.of("l", "60/min"));
        store.close();
        limiter.tryAcquire(policy, ann, 20);
        clock.advance(40_000);
        try (RedisStore other = connect()) {
            new RateLimiter(other).tryAcquire(policy, ann, 3);
        }

        store.reopen();

        assertThat(used(policy)).isEqualTo(23);
        clock.advance(20_000);
        assertThat(used(policy)).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"PT-1H", "P40D"})
    void aStepOfTheClockAndBackLosesNoLaterUsage(Duration step) {
        clock.set("2027-02-01T00:30:00Z");
        stopRedis();
        clock.advance(step.toMillis());
        limiter.tryAcquire(monthly, ann, 3);
        clock.advance(-step.toMillis());
        limiter.tryAcquire(monthly, ann, 4);

        startRedis();

        assertThat(used(monthly)).isBetween(4L, 7L);
        assertThat(limiter.usage(monthly, ann).usage("l").resetAfter().orElseThrow())
                .isLessThanOrEqualTo(Duration.ofDays(31));
    }

    @Test
    void onlyTheFirstRequestWaitsForAPausedRedis() {
        redis.pause();

        long start = System.nanoTime();
        assertThat(admitted(monthly, 200)).isEqualTo(100);
        assertThat(Duration.ofNanos(System.nanoTime() - start))
                .isBetween(TIMEOUT.dividedBy(2), TIMEOUT.multipliedBy(10));

        await().until(() -> store.status().detail().contains("is away"));
        redis.resume();
        awaitState(StoreStatus.State.AVAILABLE);
        assertThat(used(monthly)).isEqualTo(100);
        assertThat(log.lines()).hasSize(2);
        assertThat(log.lines().get(0)).startsWith("WARNING").contains("no reply within 500 ms");
        assertThat(log.lines().get(1)).startsWith("INFO").endsWith("is back");
    }

    @Test
    void aSlowRedisCostsSomeDecisionsTheirDeadlineAndIsNoOutage() {
        Policy wide = Policy.of(
                "wide",
                IntStream.range(0, 32).mapToObj(i -> Limit.of("l" + i, "9/h")).toArray(Limit[]::new));
        proxy.delayReplies(120);

        List<Decision> decisions = Race.run(300, 300, i -> limiter.tryAcquire(wide, Caller.of("k", "" + i)));

        assertThat(decisions)
                .allMatch(Decision::admitted)
                .extracting(it -> it.usage("l0").known())
                .contains(true, false);
        await().until(() -> !log.lines().isEmpty());
        assertThat(log.lines()).singleElement().asString().contains("too slowly");
    }

    @Test
    void aRedisThatCannotKeepUpIsAnOutageThoughItTakesWriteBacksInTime() {
        Policy ample = Policy.of("p", Limit.of("l", "1000k/month"));
        List<Claim> claims = IntStream.range(0, 200)
                .mapToObj(i -> Claim.of(ample, ample.limit("l"), Caller.of("k", "" + i), 1))
                .toList();
        proxy.delayReplies(60);
        List<CompletableFuture<Decision>> decisions = new ArrayList<>();

        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> {
                    IntStream.range(0, 10).forEach(i -> decisions.add(limiter.tryAcquireAsync(claims)));
                    return log.lines().stream().anyMatch(line -> line.contains("no reply within 500 ms"));
                });

        assertThat(decisions).map(CompletableFuture::join).allMatch(Decision::admitted);
    }

    @Test
    void aServerThatCannotWriteIsTriedFiveTimesASecondAtMost() {
        redis.admin().configSet("maxmemory", "1");
        limiter.tryAcquire(monthly, ann);
        awaitState(StoreStatus.State.OUTAGE);
        long start = System.nanoTime();
        redis.admin().configResetstat();

        await().until(() -> !redis.admin().info("stats").matches("(?s).*total_connections_received:[0-4]\\s.*"));

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(500));
    }

    @Test
    void decisionsPastTheQueuesBoundAreLocalAtOnce() {
        reconnect(RedisStore.builder(redis.uri()).timeout(Duration.ofMinutes(1)));
        List<Claim> claims = IntStream.range(0, 250)
                .mapToObj(i -> Claim.of(monthly, monthly.limit("l"), Caller.of("k", "" + i), 1))
                .toList();
        redis.pause();

        List<CompletableFuture<Decision>> decisions = IntStream.range(0, 260)
                .mapToObj(i -> limiter.tryAcquireAsync(claims))
                .toList();

        await().until(() -> decisions.get(259).isDone());
        assertThat(decisions.subList(0, 200)).noneMatch(CompletableFuture::isDone);
        redis.resume();
        assertThat(decisions.get(199).join().usages()).allMatch(Usage::known);
        decisions.forEach(CompletableFuture::join);
        assertThat(limiter.tryAcquire(monthly, ann).usage("l").used()).hasValue(1);
        await().until(() -> log.lines().stream().anyMatch(line -> line.contains("too slowly")));
    }

    @Test
    void aSilentConnectionIsFoundAndReplacedWithoutAnyRequest() {
        proxy.goSilent();

        await().atMost(Duration.ofSeconds(30)).until(() -> log.lines().size() == 2);

        assertThat(limiter.tryAcquire(monthly, ann).usage("l").used()).hasValue(1);
    }

    @Test
    void aPauseOfThisProcessIsNoOutage() throws Exception {
        proxy.delayReplies(5);
        long pid = ProcessHandle.current().pid();
        Process pause = new ProcessBuilder(
                        "sh", "-c", "sleep 0.2; kill -STOP " + pid + "; sleep 1.5; kill -CONT " + pid)
                .start();

        while (pause.isAlive()) {
            assertThat(limiter.usage(monthly, ann).usage("l").known()).isTrue();
        }

        assertThat(pause.waitFor()).isZero();
        assertThat(log.lines()).isEmpty();
    }

    @Test
    void theStoreStartsWhileRedisIsDown() {
        store.close();
        redis.kill();

        store = connect();
        limiter = new RateLimiter(store);

        assertThat(store.status().state()).isEqualTo(StoreStatus.State.OUTAGE);
        assertThat(admitted(monthly, 3)).isEqualTo(3);
        assertThatThrownBy(() -> limiter.reset(monthly, ann)).isInstanceOf(StoreException.class);
        startRedis();
        assertThat(used(monthly)).isEqualTo(3);
    }

    @Test
    void aRestartBetweenTwoRequestsCountsEachOnce() {
        limiter.tryAcquire(monthly, ann);

        stopRedis();
        startRedis();

        assertThat(limiter.tryAcquire(monthly, ann).usage("l").used()).hasValue(2);
    }

    @Test
    void aPasswordThatIsRejectedLaterIsNamedAsSuch() {
        redis.admin().configSet("requirepass", "new");
        redis.call("CLIENT", "KILL", "TYPE", "normal");

        awaitState(StoreStatus.State.REJECTED);

        assertThat(admitted(monthly, 3)).isEqualTo(3);
        assertThat(log.lines())
                .filteredOn(line -> line.startsWith("SEVERE"))
                .singleElement()
                .asString()
                .contains("NOAUTH", "Check the user name");
        redis.admin().configSet("requirepass", "");
        awaitState(StoreStatus.State.AVAILABLE);
    }

    @Test
    void theFallbackCountsTheCallersThatItForgets() {
        reconnect(RedisStore.builder(proxy.uri()).maxMemory(1 << 20));
        stopRedis();
        limiter.tryAcquire(monthly, ann);
        assertThat(store.forgotten()).isZero();

        IntStream.range(0, 50_000).forEach(i -> limiter.tryAcquire(monthly, Caller.of("k", "" + i)));

        assertThat(store.forgotten()).isBetween(25_000L, 50_000L);
        assertThat(store.localDecisions()).isEqualTo(50_001);
    }

    @Test
    void aFullRoomForWriteBacksStillTakesCallersThatHadUsage() {
        reconnect(RedisStore.builder(proxy.uri()).timeout(TIMEOUT).maxMemory(1 << 20));
        limiter.tryAcquire(monthly, ann);
        stopRedis();

        IntStream.range(0, 5000).forEach(i -> limiter.tryAcquire(monthly, Caller.of("k", "" + i)));
        limiter.tryAcquire(monthly, ann);
        startRedis();

        assertThat(used(monthly)).isEqualTo(2);
        assertThat(used(limiter, monthly, Caller.of("k", "4999"))).isZero();
        await().until(() -> log.lines().stream().anyMatch(line -> line.contains("room for it is full")));
    }

    private RedisStore connect() {
        return TestRedisStores.onClock(RedisStore.builder(proxy.uri()).timeout(TIMEOUT), clock)
                .connect();
    }

    private void reconnect(RedisStore.Builder builder) {
        store.close();
        store = TestRedisStores.onClock(builder, clock).connect();
        limiter = new RateLimiter(store);
    }

    private void stopRedis() {
        redis.kill();
        awaitState(StoreStatus.State.OUTAGE);
    }

    private void startRedis() {
        redis.launch();
        awaitState(StoreStatus.State.AVAILABLE);
    }

    private void awaitState(StoreStatus.State state) {
        await().pollInterval(Duration.ofMillis(5)).until(() -> store.status().state() == state);
    }

    private long admitted(Policy policy, int tries) {
        return IntStream.range(0, tries)
                .filter(i -> limiter.tryAcquire(policy, ann).admitted())
                .count();
    }

    private long used(Policy policy) {
        return used(limiter, policy, ann);
    }

    private static long used(RateLimiter limiter, Policy policy, Caller caller) {
        return limiter.usage(policy, caller).usage("l").used().orElseThrow();
    }
}
