package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What every store must do, told through the limiter on a fake clock. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class StoreContract {

    private static final long SECOND = 1_000;
    private static final long MINUTE = 60 * SECOND;
    private static final long HOUR = 60 * MINUTE;
    private static final long DAY = 24 * HOUR;

    private FakeClock clock;
    private Store store;
    private RateLimiter limiter;
    private List<QuotaEvent> events;
    private final Queue<Permit> permits = new ConcurrentLinkedQueue<>();
    private final Caller ann = Caller.of("account", "ann");
    private final Caller bob = Caller.of("account", "bob");

    /** An empty store on the clock. */
    protected abstract Store open(FakeClock clock);

    @BeforeEach
    void openStore() {
        clock = new FakeClock();
        store = open(clock);
        events = new CopyOnWriteArrayList<>();
        limiter = new RateLimiter(store, decision -> permits.add(decision.permit()), events::add);
    }

    @AfterEach
    void closeStore() {
        permits.forEach(Permit::close);
        permits.clear();
        store.close();
    }

    @Test
    void aBucketAdmitsItsBurstAndThenItsRate() {
        Policy policy = bucket("2/s", 60);

        assertThat(admitted(policy, 18)).isEqualTo(18);
        assertThat(only(policy).remaining()).hasValue(42);
        assertThat(only(policy).resetAfter()).hasValue(Duration.ofSeconds(9));
        assertThat(admitted(policy, 50)).isEqualTo(42);
        assertThat(waitMillis(policy)).isEqualTo(500);
        assertThat(admittedAfter(499, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 2)).isEqualTo(1);
        assertThat(admittedAfter(DAY, policy, 70)).isEqualTo(60);
    }

    @Test
    void aBucketLosesNoFractionOverManyRefills() {
        Policy policy = bucket("7/min", 3);
        admitted(policy, 3);

        int total = 0;
        for (int second = 0; second < 600; second++) {
            total += admittedAfter(SECOND, policy, 1);
        }

        assertThat(total).isEqualTo(70);
    }

    @Test
    void aRefundFromTheMiddleOfASlidingWindowLeavesTheOthersTheirTimes() {
        Policy policy = policy(limit(Algorithm.SLIDING_WINDOW, "5/min").refundable(true));
        admitted(policy, 1);
        clock.advance(10 * SECOND);
        Decision alone = limiter.tryAcquire(policy, ann);
        clock.advance(10 * SECOND);
        Decision oneOfThree = limiter.tryAcquire(policy, ann);
        admitted(policy, 2);

        limiter.refund(alone.usages());
        limiter.refund(oneOfThree.usages());

        assertThat(admittedAfter(10 * SECOND, policy, 3)).isEqualTo(2);
        assertThat(admittedAfter(30 * SECOND, policy, 2)).isOne();
        assertThat(waitMillis(policy)).isEqualTo(20 * SECOND);
        assertThat(admittedAfter(20 * SECOND, policy, 3)).isEqualTo(2);
    }

    @Test
    void aLeakyBucketIsATokenBucketByAnotherName() {
        admitted(policy(limit(Algorithm.TOKEN_BUCKET, "5/min")), 3);

        assertThat(admitted(policy(limit(Algorithm.LEAKY_BUCKET, "5/min")), 5)).isEqualTo(2);
    }

    @Test
    void aBacklogOfWritesGetsThroughAtTheSustainedRate() {
        Policy policy = bucket("1/s", 20);
        long start = clock.millis();

        for (int write = 0; write < 250; write++) {
            Decision first = limiter.tryAcquire(policy, ann);
            if (!first.admitted()) {
                assertThat(admittedAfter(first.retryAfter().orElseThrow().toMillis(), policy, 1))
                        .isOne();
            }
        }

        assertThat(clock.millis() - start).isEqualTo(230 * SECOND);
    }

    @Test
    void anIdleBucketIsNotForgottenEarly() {
        Policy policy = bucket("1/15s", 3);
        admitted(policy, 3);

        assertThat(admittedAfter(10 * SECOND, policy, 1)).isZero();
        assertThat(admittedAfter(35 * SECOND - 1, policy, 3)).isEqualTo(2);
    }

    @Test
    void aFixedWindowOpensWithTheFirstRequest() {
        Policy policy = policy(limit(Algorithm.FIXED_WINDOW, "5/min"));
        assertThat(only(policy).resetAfter()).hasValue(Duration.ZERO);

        assertThat(admittedAfter(17 * SECOND, policy, 2)).isEqualTo(2);
        assertThat(admittedAfter(45 * SECOND, policy, 9)).isEqualTo(3);
        assertThat(waitMillis(policy)).isEqualTo(15 * SECOND);
        assertThat(admittedAfter(15 * SECOND - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 1)).isOne();
        assertThat(admittedAfter(90 * SECOND, policy, 9)).isEqualTo(5);
        assertThat(waitMillis(policy)).isEqualTo(MINUTE);
    }

    @Test
    void aSlidingWindowFreesEachRequestAMinuteLater() {
        Policy policy = policy(Limit.builder("l", "10/min"));

        admitted(policy, 4);
        assertThat(admittedAfter(30 * SECOND, policy, 9)).isEqualTo(6);
        assertThat(only(policy).resetAfter()).hasValue(Duration.ofSeconds(30));
        assertThat(limiter.tryAcquire(policy, ann, 4).retryAfter()).hasValue(Duration.ofSeconds(30));
        assertThat(limiter.tryAcquire(policy, ann, 5).retryAfter()).hasValue(Duration.ofSeconds(60));
        assertThat(admittedAfter(30 * SECOND - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 9)).isEqualTo(4);
        assertThat(admittedAfter(30 * SECOND, policy, 9)).isEqualTo(6);
    }

    /** A blocking call with one plain claim takes a shorter way than any other. */
    @EachRate
    void aLoneClaimIsDecidedAsAnyOther(Algorithm algorithm) {
        for (boolean shadow : new boolean[] {false, true}) {
            Policy policy = policy(limit(algorithm, "5/h").shadow(shadow));
            for (long cost : new long[] {2, 6, 2, 2, 1, 1}) {
                Decision lone = limiter.tryAcquire(policy, Caller.of("lone", "a" + shadow), cost);
                Decision other = limiter.tryAcquireAsync(policy, Caller.of("other", "a" + shadow), cost)
                        .join();

                assertThat(List.of(lone, other))
                        .map(it -> List.of(
                                it.toString(),
                                it.retryAfter(),
                                it.usage("l").charged(),
                                it.usage("l").exceeded(),
                                it.usage("l").resetAt()))
                        .satisfies(both -> assertThat(both.get(0)).isEqualTo(both.get(1)));
            }
            assertThat(limiter.usage(policy, Caller.of("lone", "a" + shadow))
                            .usage("l")
                            .used())
                    .hasValue(5);
        }
    }

    @ParameterizedTest
    @CsvSource({"128, 0", "1000, 500"})
    void aSlidingWindowNeverHoldsTooManyAndIsLateByOneSlotAtMost(int size, long slot) {
        Policy policy = policy(Limit.builder("l", size + "/min"));
        Random random = new Random(size);
        List<Long> times = new ArrayList<>();

        for (int i = 0; i < 4 * size; i++) {
            clock.advance(1 + random.nextInt(90_000 / size));
            if (admitted(policy, 1) == 1) {
                times.add(clock.millis());
            } else {
                assertThat(clock.millis() - times.get(times.size() - size)).isLessThan(MINUTE + slot);
            }
        }

        assertThat(times).hasSizeBetween(3 * size - size / 5, 4 * size - 1);
        for (int i = size; i < times.size(); i++) {
            assertThat(times.get(i) - times.get(i - size)).isGreaterThanOrEqualTo(MINUTE);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "month, UTC,                 2027-01-01T00:00:00Z, 2027-02-01T00:00:00Z",
        "month, UTC,                 2028-02-01T00:00:00Z, 2028-03-01T00:00:00Z",
        "month, Pacific/Auckland,    2027-12-15T00:00:00Z, 2027-12-31T11:00:00Z",
        "week,  UTC,                 2027-01-13T12:00:00Z, 2027-01-18T00:00:00Z",
        "day,   Europe/Berlin,       2027-03-27T23:00:00Z, 2027-03-28T22:00:00Z",
        "day,   Europe/Berlin,       2027-10-30T22:00:00Z, 2027-10-31T23:00:00Z",
        "day,   America/Santiago,    2027-09-04T12:00:00Z, 2027-09-05T04:00:00Z",
        "hour,  Europe/Berlin,       2027-10-31T00:30:00Z, 2027-10-31T01:00:00Z",
        "hour,  Asia/Kathmandu,      2027-01-01T10:20:00Z, 2027-01-01T11:15:00Z",
        "hour,  Australia/Lord_Howe, 2027-04-03T15:00:00Z, 2027-04-03T15:30:00Z"
    })
    void aQuotaEndsOnTheCalendarsBoundary(String period, ZoneId zone, String spentAt, Instant end) {
        Policy policy = policy(limit(Algorithm.QUOTA, "3/" + period).zone(zone));
        clock.set(spentAt);

        assertThat(admitted(policy, 4)).isEqualTo(3);
        assertThat(only(policy).resetAt()).hasValue(end);
        assertThat(admittedAfter(waitMillis(policy) - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 4)).isEqualTo(3);
        assertThat(clock.instant()).isEqualTo(end);
    }

    @Test
    void aQuotaKeepsItsCountWhenItsZoneOrPeriodChanges() {
        admitted(policy(limit(Algorithm.QUOTA, "10/day")), 4);

        Policy monthly = policy(limit(Algorithm.QUOTA, "10/month").zone(ZoneId.of("America/New_York")));
        assertThat(admitted(monthly, 2)).isEqualTo(2);
        assertThat(admittedAfter(3 * DAY, monthly, 2)).isEqualTo(2);
        assertThat(admittedAfter(DAY, policy(limit(Algorithm.QUOTA, "10/day")), 20))
                .isEqualTo(10);
    }

    @Test
    void whatOneLimitRefusesAnotherDoesNotCount() {
        Policy policy = Policy.of("p", Limit.of("minute", "2/min"), daily("day", 100));

        assertThat(admitted(policy, 10)).isEqualTo(2);

        assertThat(limiter.usage(policy, ann).usage("day").remaining()).hasValue(98);
    }

    @Test
    void claimsOnSeveralCallersAreAllGrantedOrNone() {
        Limit minute = Limit.of("minute", "2/min");
        Limit day = daily("day", 100);
        Policy policy = Policy.of("p", day, minute);
        List<Claim> claims = List.of(Claim.of(policy, day, bob, 1), Claim.of(policy, minute, ann, 1));

        List<Decision> decisions =
                Stream.generate(() -> limiter.tryAcquire(claims)).limit(10).toList();

        assertThat(decisions).filteredOn(Decision::admitted).hasSize(2);
        assertThat(decisions.get(1).usages()).allMatch(Usage::charged);
        assertThat(decisions.get(9).usages()).noneMatch(Usage::charged);
        assertThat(decisions.get(9).usages()).extracting(Usage::refused).containsExactly(false, true);
        assertThat(decisions.get(9).usage("day").remaining()).hasValue(98);
        assertThat(limiter.usage(policy, bob).usage("day").remaining()).hasValue(98);
    }

    @Test
    void ofEqualWaitsTheFirstExplainsARefusal() {
        Policy policy = Policy.of("p", Limit.of("first", "1/min"), Limit.of("second", "1/min"));
        admitted(policy, 1);

        assertThat(limiter.tryAcquire(policy, ann)
                        .refusedBy()
                        .orElseThrow()
                        .limit()
                        .name())
                .isEqualTo("first");
    }

    @ParameterizedTest
    @EnumSource(
            names = {"QUOTA", "CONCURRENCY"},
            mode = EnumSource.Mode.EXCLUDE)
    void usageEndsOnTheMillisecondByItsOwnNumbersWhateverTheNextOnesAre(Algorithm algorithm) {
        admitted(policy(limit(algorithm, "2/min")), 2);

        assertThat(admittedAfter(MINUTE, policy(limit(algorithm, "2/day")), 3)).isEqualTo(2);
    }

    @ParameterizedTest
    @EnumSource(names = {"FIXED_WINDOW", "SLIDING_WINDOW"})
    void aShortenedWindowEndsOnTheMillisecond(Algorithm algorithm) {
        admitted(policy(limit(algorithm, "2/day")), 2);

        assertThat(admittedAfter(MINUTE, policy(limit(algorithm, "2/min")), 3)).isEqualTo(2);
    }

    @Test
    void requestsOfOneMillisecondLeaveALogsRoomToOthers() {
        Policy policy = policy(Limit.builder("l", "400/min"));
        admitted(policy, 200);
        admittedAfter(1, policy, 200);

        assertThat(admittedAfter(MINUTE - 1, policy, 400)).isEqualTo(200);
    }

    @Test
    void theLongestWaitExplainsARefusal() {
        Limit minute = Limit.of("minute", "1/min");
        Limit day = daily("day", 1);
        Policy policy = Policy.of("p", minute, day);
        List<Claim> claims = List.of(Claim.of(policy, minute, ann, 1), Claim.of(policy, day, bob, 1));
        clock.set("2027-01-15T23:00:00Z");
        limiter.tryAcquire(claims);

        Decision refusal = limiter.tryAcquire(claims);

        assertThat(refusal.outcome()).isEqualTo(Outcome.REFUSED);
        assertThat(refusal.refusedBy().orElseThrow().limit()).isEqualTo(day);
        assertThat(refusal.retryAfter()).hasValue(Duration.ofHours(1));
    }

    @EachRate
    void policiesAndCallersShareNothing(Algorithm algorithm) {
        Policy small = Policy.of("small", limit(algorithm, "12/day").build());
        Policy large = Policy.of("large", limit(algorithm, "1000/day").build());

        assertThat(admitted(large, 50)).isEqualTo(50);
        assertThat(admitted(small, 50)).isEqualTo(12);
        assertThat(only(large).used()).hasValue(50);
        for (Caller other :
                List.of(bob, Caller.of("user", "ann"), Caller.of("accounta", "nn"), Caller.of("account", "Ann"))) {
            assertThat(limiter.tryAcquire(small, other).admitted()).isTrue();
        }
    }

    @Test
    void anyTextIsACallerOfItsOwn() {
        Policy policy = Policy.of("p", Limit.of("a", "1/min"), daily("b", 5));
        List<String> ids = List.of("}a{", "{a}", "a\r\nb", "\0", " ", "a?", "a\uD800", "a\uD801", "x".repeat(1 << 20));

        for (boolean first : List.of(true, false)) {
            for (String id : ids) {
                assertThat(limiter.tryAcquire(policy, Caller.of("k", id)).admitted())
                        .isEqualTo(first);
            }
        }
    }

    @EachRate
    void aRaisedLimitAdmitsExactlyTheDifference(Algorithm algorithm) {
        assertThat(admitted(policy(limit(algorithm, "10/day")), 50)).isEqualTo(10);

        assertThat(admitted(policy(limit(algorithm, "20/day")), 50)).isEqualTo(10);
    }

    @EachRate
    void aLoweredLimitRefusesAtOnceAndKeepsItsPromise(Algorithm algorithm) {
        Policy lowered = policy(limit(algorithm, "3/day"));
        for (int i = 0; i < 5; i++) {
            admittedAfter(SECOND, policy(limit(algorithm, "100/day")), 1);
        }

        assertThat(only(lowered).remaining()).hasValue(0);
        assertThat(admittedAfter(waitMillis(lowered) - 1, lowered, 1)).isZero();
        assertThat(admittedAfter(1, lowered, 1)).isOne();
    }

    @ParameterizedTest
    @EnumSource(names = {"FIXED_WINDOW", "SLIDING_WINDOW"})
    void aLengthenedWindowKeepsItsUsageForLonger(Algorithm algorithm) {
        admitted(policy(limit(algorithm, "3/min")), 3);
        Policy longer = policy(limit(algorithm, "3/h"));

        assertThat(waitMillis(longer)).isEqualTo(HOUR);
        assertThat(admittedAfter(30 * MINUTE, longer, 1)).isZero();
    }

    @Test
    void anEmptyBucketRefillsAtItsNewRateAtOnce() {
        admitted(bucket("5/h", 5), 5);

        assertThat(waitMillis(bucket("100/min", 5))).isEqualTo(600);
        assertThat(admittedAfter(1200, bucket("100/min", 5), 5)).isEqualTo(2);
    }

    @Test
    void aPlanOrOwnNumbersChangeTheSizeAndKeepTheUsage() {
        Limit limit = Limit.builder("l", "2/min")
                .plan("pro", Allowance.of("5/min"))
                .plan("staff", Allowance.UNLIMITED)
                .build();
        Policy policy =
                Policy.builder("p").plans("free", "pro", "staff").limit(limit).build();

        assertThat(admitted(policy, ann, 9)).isEqualTo(2);
        assertThat(admitted(policy, ann.withPlan(" PRO "), 9)).isEqualTo(3);
        assertThat(admitted(policy, ann.withPlan("pro").withAllowance("p", "l", Allowance.of("9/min")), 9))
                .isEqualTo(4);
        assertThat(admitted(policy, ann.withPlan("staff"), 50)).isEqualTo(50);
        assertThat(only(policy).used()).hasValue(9);
    }

    @EachRate
    void aCostIsChargedWholeOrNotAtAll(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, "10/day"));

        assertThat(limiter.tryAcquire(policy, ann, 7).admitted()).isTrue();
        assertThat(limiter.tryAcquire(policy, ann, 4).retryAfter()).isPresent();
        assertThat(limiter.tryAcquire(policy, ann, 3).admitted()).isTrue();
        assertThat(limiter.tryAcquire(policy, bob, 10).admitted()).isTrue();
    }

    @EachRate
    void aCostThatCanNeverFitGetsNoPromiseAndSpendsNothing(Algorithm algorithm) {
        Policy policy = Policy.of(
                "p", daily("big", Rate.MAX_COUNT), limit(algorithm, "10/day").build());

        for (long cost : new long[] {11, Long.MAX_VALUE - 1, Long.MAX_VALUE}) {
            Decision decision = limiter.tryAcquire(policy, ann, cost);
            assertThat(decision.outcome()).isEqualTo(Outcome.REFUSED);
            assertThat(decision.retryAfter()).isEmpty();
            assertThat(decision.usage("l").refused()).isTrue();
        }

        assertThat(limiter.usage(policy, ann).usages())
                .allMatch(usage -> usage.used().orElseThrow() == 0);
    }

    @EachRate
    void theLargestCountIsExact(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, Rate.MAX_COUNT + "/day"));

        assertThat(limiter.tryAcquire(policy, ann, Rate.MAX_COUNT - 1)
                        .usage("l")
                        .remaining())
                .hasValue(1);
        assertThat(admitted(policy, 3)).isOne();
    }

    @EachRate
    void aLimitOfZeroRefusesEverythingWithNoPromise(Algorithm algorithm) {
        Decision decision = limiter.tryAcquire(policy(limit(algorithm, "0/day")), ann);

        assertThat(decision.admitted()).isFalse();
        assertThat(decision.retryAfter()).isEmpty();
        assertThat(decision.usage("l").remaining()).hasValue(0);
    }

    @EachRate
    void aClockThatStepsBackGivesNoPermits(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, "5/h"));
        clock.set("2027-02-01T00:00:02Z");
        admitted(policy, 3);

        assertThat(admittedAfter(-5 * SECOND, policy, 9)).isEqualTo(2);
        assertThat(admittedAfter(6 * SECOND, policy, 9)).isZero();
        assertThat(admittedAfter(waitMillis(policy), policy, 1)).isOne();
    }

    @Test
    void countsSurviveWritesByNodesThatDoNotKnowThem() {
        Limit reads = Limit.builder("read", "2/s").burst(60).build();
        Policy newer = Policy.of("p", reads, daily("cap", 100));
        Policy older = Policy.of("p", reads);
        admitted(newer, 7);

        for (int minute = 0; minute < 60; minute++) {
            admittedAfter(MINUTE, older, 1);
        }

        assertThat(limiter.usage(newer, ann).usage("cap").used()).hasValue(7);
    }

    @EachRate
    void readingSpendsNothingAndAResetForgetsOneCaller(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, "3/day"));
        admitted(policy, 4);
        admitted(policy, bob, 1);

        assertThat(limiter.usage(policy, ann).admitted()).isTrue();
        assertThat(only(policy).used()).hasValue(3);
        limiter.reset(policy, ann);

        assertThat(admitted(policy, 4)).isEqualTo(3);
        assertThat(admitted(policy, bob, 4)).isEqualTo(2);
    }

    @EachRate
    void aRefundGivesBackOnceAndEndsARefusal(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, "5/day").refundable(true));
        Decision first = limiter.tryAcquire(policy, ann, 2);
        admittedAfter(SECOND, policy, 3);
        Decision refused = limiter.tryAcquire(policy, ann);

        limiter.refund(first.usages());
        limiter.refund(first.usages());
        limiter.refund(refused.usages());

        assertThat(admitted(policy, 5)).isEqualTo(2);
    }

    @EachRate
    void aLateRefundLeavesTheNewWindowUntouched(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, "3/h").refundable(true));
        Decision old = limiter.tryAcquire(policy, ann);
        admittedAfter(HOUR, policy, 3);

        limiter.refund(old.usages());

        assertThat(admitted(policy, 1)).isZero();
    }

    @Test
    void aRefundedRequestOpensNoWindow() {
        Policy policy = policy(limit(Algorithm.FIXED_WINDOW, "1/min").refundable(true));
        limiter.refund(limiter.tryAcquire(policy, ann).usages());

        admittedAfter(40 * SECOND, policy, 1);

        assertThat(waitMillis(policy)).isEqualTo(MINUTE);
    }

    @Test
    void aBucketRefundsOnlyWhatHasNotRefilled() {
        Policy policy = policy(Limit.builder("l", "1/s").burst(2).refundable(true));
        Decision first = limiter.tryAcquire(policy, ann);
        admittedAfter(800, policy, 1);

        limiter.refund(first.usages());

        assertThat(only(policy).resetAfter()).hasValue(Duration.ofSeconds(1));
    }

    @EachRate
    void aShadowLimitCountsWhatItWouldAdmitAndRefusesNothing(Algorithm algorithm) {
        Policy policy = Policy.of("p", limit(algorithm, "2/day").shadow(true).build(), daily("real", 5));

        List<Decision> decisions =
                Stream.generate(() -> limiter.tryAcquire(policy, ann)).limit(6).toList();

        assertThat(decisions).extracting(Decision::admitted).containsExactly(true, true, true, true, true, false);
        assertThat(decisions)
                .extracting(it -> it.usage("l").exceeded())
                .containsExactly(false, false, true, true, true, true);
        assertThat(decisions.get(5).refusedBy().orElseThrow().limit().name()).isEqualTo("real");
        assertThat(only(policy).used()).hasValue(2);
    }

    @Test
    void aShadowLimitDoesNotCountARefusedRequestAndAClosedOneRefusesNothing() {
        Limit trial = Limit.builder("trial", "9/min").shadow(true).build();
        Policy policy = Policy.of("p", trial, daily("real", 2));
        Policy closed =
                Policy.of("q", Limit.builder("trial", "0/min").shadow(true).build(), daily("real", 2));

        assertThat(admitted(policy, 5)).isEqualTo(2);
        assertThat(only(policy).used()).hasValue(2);
        assertThat(admitted(closed, 5)).isEqualTo(2);
    }

    @Test
    void aThresholdIsReportedOncePerPeriodAcrossLimitersAndRefunds() {
        Policy policy = policy(
                limit(Algorithm.QUOTA, "10/day").threshold(80).threshold(100).refundable(true));
        RateLimiter other = new RateLimiter(store);

        for (int day = 0; day < 2; day++) {
            assertThat(limiter.tryAcquire(policy, ann, 7).passedThresholds()).isEmpty();
            Decision eighth = limiter.tryAcquire(policy, ann);
            assertThat(eighth.passedThresholds()).containsExactly(new PassedThreshold(80, eighth.usage("l")));
            limiter.refund(eighth.usages());
            assertThat(other.tryAcquire(policy, ann).passedThresholds()).isEmpty();
            assertThat(other.tryAcquire(policy, ann, 2).passedThresholds())
                    .extracting(PassedThreshold::percent)
                    .containsExactly(100);
            assertThat(limiter.tryAcquire(policy, ann).passedThresholds()).isEmpty();
            clock.advance(DAY);
        }
    }

    @Test
    void aThresholdIsReportedWhenTheQuotaShrinksPastIt() {
        admitted(policy(limit(Algorithm.QUOTA, "100/day").threshold(80)), 20);
        Policy smaller = policy(limit(Algorithm.QUOTA, "10/day").threshold(80));

        assertThat(limiter.usage(smaller, ann).passedThresholds()).isEmpty();
        assertThat(limiter.tryAcquire(smaller, ann).passedThresholds()).hasSize(1);
    }

    @EachRate
    void racingThreadsGetExactlyTheLimit(Algorithm algorithm) {
        Policy policy = Policy.of("p", limit(algorithm, "40/day").build(), daily("day", 1000));

        List<Decision> decisions = Race.run(16, 200, i -> limiter.tryAcquire(policy, ann));

        assertThat(decisions)
                .filteredOn(Decision::admitted)
                .extracting(decision -> decision.usage("l").remaining().orElseThrow())
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.range(0, 40).boxed().toList());
        assertThat(limiter.usage(policy, ann).usage("day").used()).hasValue(40);
    }

    // Final costs

    @EachRate
    void aFinalCostReplacesItsReservationUpOrDownOnce(Algorithm algorithm) {
        Policy policy = tokens(algorithm, "1000/day");
        Permit smaller = reserve(policy, 600).permit();
        Permit larger = reserve(policy, 300).permit();
        Permit unreported = reserve(policy, 100).permit();
        assertThat(reserve(policy, 1).admitted()).isFalse();

        smaller.report("tokens", 500);
        smaller.report("Tokens", 50);
        larger.add("tokens", 150);
        larger.add("tokens", 250);
        assertThat(only(policy).used()).hasValue(1000);
        for (Permit permit : List.of(smaller, larger, unreported, smaller.and(larger))) {
            permit.close();
        }

        assertThat(only(policy).used()).hasValue(550);
        assertThat(reserve(policy, 450).admitted()).isTrue();
    }

    @EachRate
    void aFinalCostPastTheLimitIsCountedWholeAndDelaysTheNextRequest(Algorithm algorithm) {
        clock.set("2027-01-15T10:00:00Z");
        Policy policy = tokens(algorithm, "3600/h");

        spend(policy, 100, 9_000);

        assertThat(only(policy).used()).hasValue(9_000);
        assertThat(only(policy).remaining()).hasValue(0);
        long wait = algorithm.isBucket() ? 5_401 * SECOND : HOUR;
        assertThat(waitMillis(policy)).isEqualTo(wait);
        assertThat(admittedAfter(wait - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 1)).isOne();
    }

    @EachRate
    void aLateSettlementChargesItsExcessNowAndRefundsNothing(Algorithm algorithm) {
        Policy policy = tokens(algorithm, "1000/h");
        Permit larger = reserve(policy, 100).permit();
        Permit smaller = reserve(policy, 500).permit();
        clock.advance(HOUR);
        reserve(policy, 200);

        larger.report("tokens", 130);
        smaller.report("tokens", 0);
        larger.and(smaller).close();

        assertThat(only(policy).used()).hasValue(230);
    }

    @EachRate
    void aReportAfterTheSettlementChargesOnlyWhatItAdds(Algorithm algorithm) {
        Policy policy = tokens(algorithm, "1000/day");
        Permit permit = spend(policy, 100, 40);

        permit.report("tokens", 10);
        permit.report("tokens", 70);
        permit.add("tokens", 5);

        await().untilAsserted(() -> assertThat(only(policy).used()).hasValue(75));
    }

    @EachRate
    void theLargestFinalCostsNeitherOverflowNorDamageAnything(Algorithm algorithm) {
        Policy policy = Policy.of("p", limit(algorithm, "1000/h").unit("tokens").build(), daily("other", 9));
        List<Permit> permits =
                Stream.generate(() -> reserve(policy, 1).permit()).limit(3).toList();

        for (Permit permit : permits) {
            permit.add("tokens", Long.MAX_VALUE);
            permit.add("tokens", Long.MAX_VALUE);
            permit.close();
        }

        assertThat(only(policy).used().orElseThrow()).isGreaterThan(80_000_000);
        assertThat(waitMillis(policy)).isBetween(59 * MINUTE, algorithm.isBucket() ? 3651 * DAY : HOUR);
        assertThat(limiter.usage(policy, ann).usage("other").used()).hasValue(3);
    }

    @Test
    void aLoweredBurstCutsUsageAndNotDebt() {
        spend(tokenBucket("1/s", 100), 100, 130);

        assertThat(only(tokenBucket("1/s", 10)).used()).hasValue(40);
        assertThat(waitMillis(tokenBucket("1/s", 10))).isEqualTo(31 * SECOND);
    }

    @Test
    void aSettlementUnderALoweredBurstMakesNoDebt() {
        Permit small = reserve(tokenBucket("1/s", 10), 5).permit();
        reserve(tokenBucket("1/s", 100), 95);

        small.report("tokens", 3);
        small.close();

        assertThat(only(tokenBucket("1/s", 100)).used()).hasValue(98);
        assertThat(waitMillis(tokenBucket("1/s", 10))).isEqualTo(SECOND);
    }

    @Test
    void debtIsPaidAtANewRateAtOnce() {
        spend(tokenBucket("1/s", 10), 10, 110);

        assertThat(waitMillis(tokenBucket("10/s", 10))).isEqualTo(10_100);
        assertThat(waitMillis(tokenBucket("1/min", 10))).isEqualTo(101 * MINUTE);
        assertThat(admittedAfter(100 * MINUTE, tokenBucket("1/min", 10), 1)).isZero();
    }

    @Test
    void oneSettlementRefundsChargesAndReleasesAndEndsARefusalAtOnce() {
        Policy policy = Policy.of(
                "p",
                Limit.builder("l", "100/day").unit("tokens").build(),
                Limit.builder("paid", "1/month").refundable(true).build(),
                Limit.of("guard", "9/min"),
                Limit.concurrent("slots", 1).build());
        Permit permit = reserve(policy, 100).permit();
        assertThat(reserve(policy, 60).admitted()).isFalse();
        List<String> offered = new ArrayList<>();

        permit.report("tokens", 40);
        permit.settle(usage -> offered.add(usage.limit().name())).join();

        assertThat(offered).containsExactly("paid");
        assertThat(reserve(policy, 60).usages())
                .extracting(usage -> usage.used().orElseThrow())
                .containsExactly(100L, 1L, 2L, 1L);
    }

    @EachRate
    void racingReservationsAndSettlementsLoseNothing(Algorithm algorithm) {
        Policy policy = tokens(algorithm, "1000/day");

        List<Decision> decisions = Race.run(16, 100, i -> reserve(policy, 25)).stream()
                .filter(Decision::admitted)
                .toList();
        assertThat(decisions).hasSize(40);
        Race.run(16, 80, i -> {
            Permit permit = decisions.get(i / 2).permit();
            permit.report("tokens", i / 2);
            return permit.settle().join() == null;
        });

        assertThat(only(policy).used()).hasValue(39 * 40 / 2);
    }

    // Slots

    @Test
    void aSlotIsHeldWhateverTheCostUntilItsPermitIsSettled() {
        Policy policy = Policy.builder("p")
                .plans("free", "pro")
                .limit(Limit.concurrent("l", 2)
                        .plan("pro", Allowance.concurrent(3))
                        .build())
                .build();
        Permit first = limiter.tryAcquire(policy, ann, 50).permit();

        assertThat(admitted(policy, 3)).isOne();
        assertThat(waitMillis(policy)).isEqualTo(SECOND);
        assertThat(admitted(policy, bob, 3)).isEqualTo(2);
        assertThat(admitted(policy, ann.withPlan("pro"), 3)).isOne();
        first.close();
        first.close();

        assertThat(only(policy).used()).hasValue(2);
        assertThat(admitted(policy, 1)).isZero();
        assertThat(admitted(policy, ann.withPlan("pro"), 3)).isOne();
        limiter.reset(policy, ann);
        assertThat(admitted(policy, 3)).isEqualTo(2);
    }

    @Test
    void aRefusedSlotSpendsNoRateAndARefusedRateHoldsNoSlot() {
        Limit slots = Limit.concurrent("slots", 1).build();
        Limit rate = Limit.of("rate", "2/min");
        Policy policy = Policy.of("p", slots, rate);
        List<Claim> claims = List.of(Claim.of(policy, slots, ann, 1), Claim.of(policy, rate, bob, 1));
        List<Claim> reversed = List.of(claims.get(1), claims.get(0));

        Permit held = limiter.tryAcquire(claims).permit();
        assertThat(List.of(limiter.tryAcquire(claims), limiter.tryAcquire(reversed)))
                .allMatch(it -> !it.admitted() && !it.permit().needsSettlement());
        held.close();
        limiter.tryAcquire(claims).permit().close();
        assertThat(List.of(limiter.tryAcquire(claims), limiter.tryAcquire(reversed)))
                .noneMatch(Decision::admitted);

        assertThat(only(policy).used()).hasValue(0);
        assertThat(limiter.usage(policy, bob).usage("rate").used()).hasValue(2);
    }

    @Test
    void racingThreadsGetExactlyTheSlots() {
        Policy policy = policy(Limit.concurrent("l", 40));

        List<Decision> decisions = Race.run(16, 200, i -> limiter.tryAcquire(policy, ann));
        assertThat(decisions).filteredOn(Decision::admitted).hasSize(40);
        Race.run(16, 200, i -> decisions.get(i).permit().settle().join() == null);

        assertThat(only(policy).used()).hasValue(0);
    }

    @Test
    void shadowSlotsAndUnitsCountWhatTheyWouldAdmit() {
        Policy policy = Policy.of(
                "p",
                Limit.concurrent("slots", 1).shadow(true).build(),
                Limit.builder("l", "100/day").unit("tokens").shadow(true).build());
        Decision first = reserve(policy, 10);
        Decision second = reserve(policy, 10);
        assertThat(second.admitted() && second.usage("slots").exceeded()).isTrue();

        Permit both = first.permit().and(second.permit());
        both.report("tokens", 30);
        both.close();

        assertThat(limiter.usage(policy, ann).usages())
                .extracting(usage -> usage.used().orElseThrow())
                .containsExactly(0L, 30L);
    }

    // Waiting

    @EachRate
    void theWaitersOfTwoLimitersShareOneQueue(Algorithm algorithm) throws Exception {
        clock.set("2027-01-15T10:00:00Z");
        Policy policy = Policy.of(
                "p", daily("own", 9), limit(algorithm, "1/h").global(true).build());
        RateLimiter other = new RateLimiter(store);
        admitted(policy, 1);
        CompletableFuture<Decision> first = other.acquireAsync(policy, bob, Duration.ofDays(1));
        // A claim that may not wait is told its turn, and takes no place.
        List<Claim> look = List.of(Claim.of(policy, policy.limit("l"), ann, 1).waitingAtMost(Duration.ZERO));
        clock.advance(1);
        await().until(() -> limiter.acquire(look, Duration.ofDays(1))
                        .retryAfter()
                        .orElseThrow()
                        .toMillis()
                == 2 * HOUR - 1);

        CompletableFuture<Decision> second = limiter.acquireAsync(policy, ann, Duration.ofDays(1));
        clock.advance(HOUR - 1);

        assertThat(first.get(20, TimeUnit.SECONDS).admitted()).isTrue();
        assertThat(second).isNotDone();
        clock.advance(HOUR);
        assertThat(second.get(20, TimeUnit.SECONDS).usage("own").used()).hasValue(2);
    }

    // Pauses and global limits

    @EachRate
    void aPauseRefusesOneCallerForItsLengthAndKeepsTheUsage(Algorithm algorithm) {
        Policy plain = policy(limit(algorithm, "5/day"));
        Policy policy = plain.withPauses();
        admitted(policy, 2);

        limiter.pause(policy, ann, Duration.ofSeconds(30)).join();
        limiter.pause(policy, ann, Duration.ofSeconds(5)).join();

        assertThat(waitMillis(policy)).isEqualTo(30 * SECOND);
        assertThat(admitted(policy, bob, 1)).isOne();
        assertThat(admitted(plain, 1)).isOne();
        assertThat(admittedAfter(30 * SECOND - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 5)).isEqualTo(2);
    }

    @Test
    void aPauseHoldsAnUnlimitedCallerTooUntilItIsReset() {
        Policy policy = policy(Limit.builder("l", "5/s")).withPauses();
        Caller unlimited = ann.withAllowance("p", "l", Allowance.UNLIMITED);
        limiter.pause(policy, ann, Duration.ofHours(1)).join();

        assertThat(limiter.tryAcquire(policy, unlimited).retryAfter()).hasValue(Duration.ofHours(1));
        limiter.reset(policy, ann);

        assertThat(admitted(policy, unlimited, 9)).isEqualTo(9);
    }

    @Test
    void aGlobalLimitCountsAndPausesEveryoneTogether() {
        Policy policy = policy(Limit.builder("l", "2/min").global(true)).withPauses();

        assertThat(Stream.of("a", "b", "c", "d").filter(id -> admitted(policy, Caller.of("tenant", id), 1) == 1))
                .containsExactly("a", "b");
        assertThat(only(policy).caller()).isEqualTo(Caller.EVERYONE);
        limiter.reset(policy, ann);
        assertThat(only(policy).used()).hasValue(2);
        limiter.reset(policy, Caller.EVERYONE);
        limiter.pause(policy, bob, Duration.ofSeconds(7)).join();

        assertThat(waitMillis(policy)).isEqualTo(7 * SECOND);
    }

    // Billing periods

    @Test
    void aQuotaRenewsOnItsCallersAnchor() {
        Policy policy = policy(Limit.builder("l", "3/month"));
        Caller anchored = anchored("2026-12-31T09:00+09:00[Asia/Tokyo]");

        for (String renewal : List.of("2027-01-31T00:00:00Z", "2027-02-28T00:00:00Z", "2027-03-31T00:00:00Z")) {
            assertThat(admitted(policy, anchored, 4)).isEqualTo(3);
            clock.set(renewal);
            clock.advance(-1);
            assertThat(limiter.tryAcquire(policy, anchored).retryAfter()).hasValue(Duration.ofMillis(1));
            clock.advance(1);
        }
    }

    @ParameterizedTest
    @CsvSource({
        // The new period holds the last charge and ends later; began after it; ends before the old one.
        "2026-12-03T00:00Z,                     2027-02-03T00:00:00Z, 2027-03-03T00:00:00Z",
        "2026-12-10T00:00Z,                     2027-02-01T00:00:00Z, 2027-02-10T00:00:00Z",
        "2026-12-20T00:00Z,                     2027-02-01T00:00:00Z, 2027-02-20T00:00:00Z",
        "2026-12-01T00:00+13:00[Pacific/Auckland], 2027-02-01T00:00:00Z, 2027-02-28T11:00:00Z"
    })
    void aChangeOfAnchorFreesNothingAndLosesNothing(String anchor, Instant end, Instant nextEnd) {
        Policy policy = policy(Limit.builder("l", "10/month").threshold(50).refundable(true));
        clock.set("2027-01-05T00:00:00Z");
        Decision early = limiter.tryAcquire(policy, ann, 2);
        admitted(policy, 4);
        Caller moved = anchored(anchor);

        clock.set("2027-01-15T00:00:00Z");
        assertThat(admitted(policy, moved, 1)).isOne();
        limiter.refund(early.usages());
        clock.set("2027-01-25T00:00:00Z");
        assertThat(admitted(policy, moved, 9)).isEqualTo(5);
        clock.set(end.minusMillis(1).toString());
        assertThat(limiter.tryAcquire(policy, moved).retryAfter()).hasValue(Duration.ofMillis(1));
        assertThat(events).hasSize(1);

        clock.advance(1);
        assertThat(admitted(policy, moved, 11)).isEqualTo(10);
        assertThat(limiter.usage(policy, moved).usage("l").resetAt()).hasValue(nextEnd);
        assertThat(events).hasSize(2);
    }

    @Test
    void overageIsAdmittedShownAndReportedOncePerPeriod() {
        Policy policy = Policy.builder("p")
                .plans("capped", "inherits", "any", "none", "closed", "metered")
                .limit(limit(Algorithm.QUOTA, "4/day")
                        .overage(2)
                        .threshold(100)
                        .plan("inherits", Allowance.of("5/day"))
                        .plan("any", Allowance.of("4/day").withOverage(Allowance.ANY_OVERAGE))
                        .plan("none", Allowance.of("4/day").withOverage(0))
                        .plan("closed", Allowance.of("0/day"))
                        .plan("metered", Allowance.of("0/day").withOverage(3))
                        .build())
                .build();

        for (int day = 0; day < 2; day++) {
            assertThat(admittedAfter(DAY, policy, 4)).isEqualTo(4);
            assertThat(only(policy).overage()).hasValue(0);
            assertThat(events).singleElement().isInstanceOf(PassedThreshold.class);
            assertThat(admitted(policy, 4)).isEqualTo(2);
            assertThat(events).hasSize(2).last().isInstanceOf(OverageStarted.class);
            assertThat(events.get(1).usage().overage()).hasValue(1);
            events.clear();
        }
        Usage usage = only(policy);
        assertThat(List.of(usage.size(), usage.used(), usage.remaining(), usage.overage()))
                .extracting(it -> it.orElseThrow())
                .containsExactly(4L, 6L, 0L, 2L);
        assertThat(policy.plans())
                .map(plan -> admitted(policy, Caller.of("k", plan).withPlan(plan), 20))
                .containsExactly(6, 7, 20, 4, 0, 3);
    }

    @Test
    void aReservationRaisesItsEventsOnlyOnceItsCostIsFinal() {
        Policy policy = policy(
                Limit.builder("l", "100/month").unit("tokens").threshold(80).overage(50));

        spend(policy, 120, 10).close();
        assertThat(events).isEmpty();
        reserve(policy, 70).permit().close();
        assertThat(events).singleElement().isInstanceOf(PassedThreshold.class);
        spend(policy, 1, 500);

        assertThat(events).hasSize(2);
        assertThat(events.get(1).usage().overage()).hasValue(480);
    }

    @Test
    void aShadowQuotaRaisesNothingAndLeavesTheReportToItsEnforcement() {
        Limit.Builder quota = Limit.builder("l", "10/month").threshold(50).overage(5);
        Policy trial = policy(quota.shadow(true));
        assertThat(limiter.tryAcquire(trial, ann, 12).passedThresholds()).isEmpty();
        assertThat(events).isEmpty();

        assertThat(limiter.tryAcquire(policy(quota.shadow(false)), ann).passedThresholds())
                .hasSize(1);
        assertThat(events).hasSize(2);
    }

    // Large steps of the clock

    @EachRate
    void afterTheClockStepsBackAnHourNoWaitOutlastsThePeriodAndNothingIsFreed(Algorithm algorithm) {
        long period = algorithm == Algorithm.QUOTA ? HOUR : MINUTE;
        Policy policy = Policy.of(
                "p", limit(algorithm, period == HOUR ? "5/h" : "5/min").build(), daily("day", 99));
        admitted(policy, 2);
        admittedAfter(SECOND, policy, 3);

        assertThat(admittedAfter(-HOUR, policy, 1)).isZero();
        long wait = waitMillis(policy);

        assertThat(wait).isBetween(10 * SECOND, period);
        assertThat(admittedAfter(wait - 1, policy, 1)).isZero();
        assertThat(admittedAfter(1, policy, 1)).isOne();
        assertThat(limiter.usage(policy, ann).usage("day").used()).hasValue(6);
    }

    @EachRate
    void afterFortyDaysAheadAndBackNoWaitOutlastsThePeriod(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, algorithm == Algorithm.QUOTA ? "5/month" : "5/day"));

        for (Caller caller : List.of(bob, anchored("2026-12-20T00:00Z"))) {
            clock.advance(40 * DAY);
            admitted(policy, caller, 5);
            clock.advance(-40 * DAY);
            Duration wait = limiter.tryAcquire(policy, caller).retryAfter().orElseThrow();

            assertThat(wait).isLessThanOrEqualTo(Duration.ofDays(algorithm == Algorithm.QUOTA ? 31 : 1));
            clock.advance(wait.toMillis());
            assertThat(admitted(policy, caller, 1)).isOne();
        }
    }

    @Test
    void debtAndPausesKeepTheirLengthWhenTheClockStepsBack() {
        Policy indebted = tokenBucket("1/s", 10);
        Policy paused = Policy.of("q", Limit.of("l", "5/s")).withPauses();
        spend(indebted, 10, 39);
        limiter.pause(paused, ann, Duration.ofSeconds(30)).join();

        clock.advance(-HOUR);

        assertThat(List.of(waitMillis(indebted), waitMillis(paused))).containsOnly(30 * SECOND);
        assertThat(admittedAfter(30 * SECOND, indebted, 2) + admitted(paused, 1))
                .isEqualTo(2);
    }

    @EachRate
    void aClockThatWaversGivesNoPermits(Algorithm algorithm) {
        Policy policy = policy(limit(algorithm, algorithm == Algorithm.QUOTA ? "5/h" : "5/s"));
        clock.set("2027-01-15T10:00:01Z");
        admitted(policy, 5);

        for (int i = 0; i < 5; i++) {
            assertThat(admittedAfter(-9 * SECOND, policy, 1) + admittedAfter(9 * SECOND, policy, 1))
                    .isZero();
        }
    }

    private Caller anchored(String anchor) {
        return ann.withBillingAnchor(ZonedDateTime.parse(anchor));
    }

    private Decision reserve(Policy policy, long tokens) {
        return limiter.tryAcquire(policy, ann, Map.of("tokens", tokens));
    }

    private Permit spend(Policy policy, long reserved, long total) {
        try (Permit permit = reserve(policy, reserved).permit()) {
            permit.report("tokens", total);
            return permit;
        }
    }

    private static Policy tokens(Algorithm algorithm, String rate) {
        return policy(limit(algorithm, rate).unit("tokens"));
    }

    private static Policy tokenBucket(String rate, long burst) {
        return policy(Limit.builder("l", rate).burst(burst).unit("tokens"));
    }

    private static Limit.Builder limit(Algorithm algorithm, String rate) {
        return Limit.builder("l", rate).algorithm(algorithm);
    }

    private static Limit daily(String name, long count) {
        return Limit.builder(name, count + "/day").algorithm(Algorithm.QUOTA).build();
    }

    private static Policy bucket(String rate, long burst) {
        return policy(Limit.builder("l", rate).burst(burst));
    }

    private static Policy policy(Limit.Builder limit) {
        return Policy.of("p", limit.build());
    }

    private Usage only(Policy policy) {
        return limiter.usage(policy, ann).usages().get(0);
    }

    private long waitMillis(Policy policy) {
        return limiter.tryAcquire(policy, ann).retryAfter().orElseThrow().toMillis();
    }

    private int admittedAfter(long millis, Policy policy, int tries) {
        clock.advance(millis);
        return admitted(policy, tries);
    }

    private int admitted(Policy policy, int tries) {
        return admitted(policy, ann, tries);
    }

    private int admitted(Policy policy, Caller caller, int tries) {
        int admitted = 0;
        for (int i = 0; i < tries; i++) {
            Decision decision = limiter.tryAcquire(policy, caller);
            assertThat(decision.usages()).allMatch(Usage::known);
            admitted += decision.admitted() ? 1 : 0;
        }
        return admitted;
    }
}
