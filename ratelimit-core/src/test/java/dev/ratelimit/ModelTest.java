package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModelTest {

    private final FakeClock clock = new FakeClock();
    private final Store store = new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
    private final RateLimiter limiter = new RateLimiter(store);
    private final Caller ann = Caller.of("account", "ann");
    private final Limit minute =
            Limit.builder("minute", "2/min").plan("pro", Allowance.of("5/min")).build();
    private final Policy policy =
            Policy.builder("api").plans("free", "pro").limit(minute).build();

    @Test
    void anUnnamedAlgorithmFollowsFromTheNumbers() {
        assertThat(Limit.of("l", "10/day").algorithm()).isEqualTo(Algorithm.SLIDING_WINDOW);
        assertThat(Limit.of("l", "10/month").algorithm()).isEqualTo(Algorithm.QUOTA);
        assertThat(Limit.builder("l", "10/min").burst(3).build().algorithm()).isEqualTo(Algorithm.TOKEN_BUCKET);
    }

    @Test
    void aPlanKeepsAStatedBurstAndOtherwiseBurstsByItsOwnCount() {
        Allowance faster = Allowance.of("50/s");
        Limit stated =
                Limit.builder("stated", "5/s").burst(7).plan("pro", faster).build();
        Limit implied = Limit.builder("implied", "5/s")
                .algorithm(Algorithm.TOKEN_BUCKET)
                .plan("pro", faster)
                .build();
        Limit own = Limit.builder("own", "5/s")
                .burst(7)
                .plan("pro", faster.withBurst(9))
                .build();
        Limit closed = Limit.builder("closed", "5/s")
                .burst(7)
                .plan("pro", Allowance.of("0/s"))
                .build();
        Policy buckets = Policy.builder("p")
                .plans("pro")
                .limit(stated)
                .limit(implied)
                .limit(own)
                .limit(closed)
                .build();

        assertThat(limiter.usage(buckets, ann).usages())
                .extracting(usage -> usage.size().orElseThrow())
                .containsExactly(7L, 50L, 9L, 0L);
    }

    static Stream<Arguments> contradictions() {
        return Stream.of(
                mistake(
                        "a quota is per hour",
                        () -> Limit.builder("l", "5/min")
                                .algorithm(Algorithm.QUOTA)
                                .build()),
                mistake(
                        "not per 2 days",
                        () -> Limit.builder("l", "5/2d")
                                .algorithm(Algorithm.QUOTA)
                                .build()),
                mistake(
                        "a window cannot",
                        () -> Limit.builder("l", "5/month")
                                .algorithm(Algorithm.FIXED_WINDOW)
                                .build()),
                mistake(
                        "a bucket cannot",
                        () -> Limit.builder("l", "5/month").burst(1).build()),
                mistake(
                        "only a bucket has",
                        () -> Limit.builder("l", "5/s")
                                .burst(1)
                                .algorithm(Algorithm.FIXED_WINDOW)
                                .build()),
                mistake(
                        "only a quota has",
                        () -> Limit.builder("l", "5/day").zone(ZoneOffset.UTC).build()),
                mistake(
                        "only a quota has",
                        () -> Limit.builder("l", "5/day").threshold(1).build()),
                mistake("from 1 to 100", () -> Limit.builder("l", "5/month").threshold(101)),
                mistake("from 1 to 100", () -> Limit.builder("l", "5/month").threshold(0)),
                mistake(
                        "plan 'pro': the limit counts per minute",
                        () -> Limit.builder("l", "5/min")
                                .plan("pro", Allowance.of("9/h"))
                                .build()),
                mistake(
                        "the limit counts per minute",
                        () -> Limit.builder("l", "5/min")
                                .plan("pro", Allowance.of("9/2min"))
                                .build()),
                mistake("burst must be from 0", () -> Limit.builder("l", "5/s").burst(-1)),
                mistake("burst must be from 0", () -> Limit.builder("l", "5/s").burst(Long.MAX_VALUE)),
                mistake(
                        "lower the burst to 13031248",
                        () -> Limit.builder("l", "1000003/day")
                                .burst(13_031_249)
                                .build()),
                mistake(
                        "over ten years",
                        () -> Limit.builder("l", "1/day").burst(3651).build()),
                mistake(
                        "at most 1,000,000,000",
                        () -> Limit.builder("l", "1000000001/s").burst(1).build()),
                mistake("cannot have a burst", () -> Allowance.of(" Unlimited ").withBurst(1)),
                mistake("'a?b' is not a usable name", () -> Limit.of("a\nb", "5/s")),
                mistake("not a usable name", () -> Limit.of("a".repeat(129), "5/s")),
                mistake("not a usable name", () -> Policy.builder(" ")),
                mistake("1 to 32 limits", () -> Policy.of("p")),
                mistake("1 to 32 limits", () -> Policy.of("p", limits(33))),
                mistake(
                        "two limits are named 'a-b'",
                        () -> Policy.of("p", Limit.of("A_b", "1/s"), Limit.of("a b", "1/s"))),
                mistake(
                        "the policy's plans are []",
                        () -> Policy.of(
                                "p",
                                Limit.builder("l", "1/s")
                                        .plan("por", Allowance.UNLIMITED)
                                        .build())),
                mistake(
                        "only a quota has overage",
                        () -> Limit.builder("l", "5/s").overage(1).build()),
                mistake(
                        "overage must be from 0",
                        () -> Limit.builder("l", "5/month").overage(-1)),
                mistake("'unlimited' cannot have overage", () -> Allowance.UNLIMITED.withOverage(1)),
                mistake(
                        "'3 at once' cannot have a burst",
                        () -> Limit.concurrent("l", 3).burst(1)),
                mistake("from 0 to 100,000", () -> Limit.concurrent("l", 100_001)),
                mistake("from 0 to 100,000", () -> Limit.concurrent("l", -1)),
                mistake("from 1s to 1h", () -> Limit.concurrent("l", 1).lease(Duration.ofMillis(999))),
                mistake(
                        "only a concurrency limit has a lease",
                        () -> Limit.builder("l", "5/s")
                                .lease(Duration.ofSeconds(9))
                                .build()),
                mistake(
                        "counts requests, not tokens",
                        () -> Limit.concurrent("l", 1).unit("tokens").build()),
                mistake(
                        "not the rate '5 per second'",
                        () -> Limit.builder("l", "5/s")
                                .algorithm(Algorithm.CONCURRENCY)
                                .build()),
                mistake(
                        "only a concurrency limit takes a number",
                        () -> Limit.concurrent("l", 1)
                                .algorithm(Algorithm.QUOTA)
                                .build()),
                mistake(
                        "plan 'pro': a concurrency limit",
                        () -> Limit.concurrent("l", 1)
                                .plan("pro", Allowance.of("5/s"))
                                .build()),
                mistake(
                        "plan 'pro': only a concurrency limit",
                        () -> Limit.builder("l", "5/s")
                                .plan("pro", Allowance.concurrent(1))
                                .build()),
                mistake(
                        "usable name for a unit",
                        () -> Limit.builder("l", "5/s").unit("")),
                mistake("1 to 16 parts, not 0", () -> Caller.combining(List.of())),
                mistake("1 to 16 parts, not 17", () -> Caller.combining(Collections.nCopies(17, Caller.EVERYONE))),
                mistake("years 1900 to 2999", () -> Caller.EVERYONE.withBillingAnchor(Instant.MAX, ZoneOffset.UTC)),
                mistake("must not be empty", () -> Caller.of("user", "")));
    }

    @ParameterizedTest
    @MethodSource
    void contradictions(String explanation, ThrowingCallable attempt) {
        assertThatIllegalArgumentException().isThrownBy(attempt).withMessageContaining(explanation);
    }

    @Test
    void everyStatedMaximumIsAllowed() {
        Policy edges = Policy.of(
                "az09.-".repeat(21) + "zz",
                Limit.builder("exact", "1000003/day").burst(13_031_248).build(),
                Limit.builder("slow", "1/day").burst(3650).build(),
                Limit.builder("fast", "1000000000/s").burst(Rate.MAX_COUNT).build(),
                Limit.builder("closed", "1/s").burst(0).build());

        assertThat(limiter.usage(edges, ann).usages())
                .extracting(usage -> usage.remaining().orElseThrow())
                .containsExactly(13_031_248L, 3650L, Rate.MAX_COUNT, 0L);
        assertThat(Policy.of("p", limits(32)).limits()).hasSize(32);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, -1, Long.MIN_VALUE})
    void aCostBelowOneIsAnError(long cost) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.tryAcquire(policy, ann, cost))
                .withMessageContaining("at least 1");
    }

    @Test
    void claimsMustBeDistinctFewAndOfTheirPolicy() {
        Claim claim = Claim.of(policy, minute, ann, 1);
        List<Claim> many = IntStream.rangeClosed(0, RateLimiter.MAX_CLAIMS)
                .mapToObj(i -> Claim.of(policy, minute, Caller.of("k", "" + i), 1))
                .toList();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.tryAcquire(List.of(claim, claim)))
                .withMessageContaining("Add their costs");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.tryAcquire(many))
                .withMessageContaining("at most 256");
        assertThat(limiter.tryAcquire(many.subList(1, many.size())).admitted()).isTrue();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Claim.of(policy, Limit.of("minute", "9/s"), ann, 1))
                .withMessageContaining("does not belong");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> policy.limit("hour"))
                .withMessageContaining("[minute]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.usage(policy, ann).usage("hour"))
                .withMessageContaining("[minute]");
    }

    @Test
    void onlyARefundableLimitIsRefunded() {
        Decision decision = limiter.tryAcquire(policy, ann);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.refund(decision.usages()))
                .withMessageContaining("refundable");
    }

    @Test
    void anUnknownPlanGetsTheDefaultAndIsLoggedOnce() {
        try (LogCapture log = new LogCapture()) {
            for (String plan : Arrays.asList("go\nld", "go\nld", Caller.ANONYMOUS, null)) {
                assertThat(limiter.usage(policy, ann.withPlan(plan))
                                .usage("minute")
                                .plan())
                        .hasValue("free");
            }
            assertThat(log.lines())
                    .containsExactly("WARNING The policy 'api' has no plan 'go?ld', so such callers get 'free'");

            IntStream.range(0, 1000).forEach(i -> limiter.usage(policy, ann.withPlan("plan" + i)));
            assertThat(log.lines()).hasSize(32);
        }
    }

    @Test
    void ownNumbersThatDoNotFitLeaveThePlansInForce() {
        Caller odd = ann.withPlan("pro")
                .withAllowance("api", "minute", Allowance.of("9/h"))
                .withAllowance("api", "minuet", Allowance.UNLIMITED)
                .withAllowance("other", "minute", Allowance.UNLIMITED);

        try (LogCapture log = new LogCapture()) {
            assertThat(limiter.usage(policy, odd).usage("minute").size()).hasValue(5);
            assertThat(log.lines()).hasSize(2).allMatch(line -> line.contains("ignores a caller's own numbers"));
        }
    }

    @Test
    void aListenerHearsOfAttemptsToSpendAndNotOfReads() {
        List<Decision> heard = new ArrayList<>();
        RateLimiter watched = new RateLimiter(store, heard::add);

        watched.usage(policy, ann);
        watched.tryAcquire(List.of(Claim.free(policy, minute, ann)));
        Decision decision = watched.tryAcquire(policy, ann);

        assertThat(heard).containsExactly(decision);
        assertThat(decision).hasToString("ADMITTED [api.minute: 1 of 2]");
        assertThat(decision.refusedBy()).isEmpty();
        assertThat(decision.retryAfter()).isEmpty();
        assertThat(decision.usage("Minute").rate()).hasValue(Rate.parse("2/min"));
    }

    @Test
    void aDisabledLimiterFindsEverythingUnlimited() {
        Decision decision = RateLimiter.disabled().tryAcquire(policy, ann, 1000);

        assertThat(decision).hasToString("ADMITTED [api.minute: unlimited]");
        assertThat(decision.usage("minute").remaining()).isEmpty();
        assertThat(decision.usage("minute").rate()).isEmpty();
    }

    @Test
    void callersAndAllowancesAreValuesAndACallerNeverPrintsItsId() {
        Caller pro = ann.withPlan("Pro");

        assertThat(pro).isEqualTo(Caller.of("Account", "ann").withPlan("pro")).hasSameHashCodeAs(ann.withPlan("pro"));
        assertThat(pro)
                .isNotIn(
                        ann,
                        Caller.of("user", "ann").withPlan("pro"),
                        Caller.of("account", "bob").withPlan("pro"),
                        pro.withAllowance("p", "l", Allowance.UNLIMITED));
        assertThat(List.of(pro.kind(), pro.id(), pro.plan().orElseThrow())).containsExactly("account", "ann", "pro");
        assertThat(pro.toString()).matches("account#[0-9a-f]{8}");
        assertThat(Allowance.of("60/min").withBurst(5))
                .isEqualTo(Allowance.of("60/60s").withBurst(5))
                .hasToString("60 per minute, burst 5")
                .isNotIn(Allowance.of("60/min"), Allowance.of("61/min").withBurst(5));
    }

    @Test
    void thePartsOfACombinationNeverRunTogether() {
        List<Caller> callers = Stream.of("a/bc", "ab/c", "a+b/c", "a/b+c", "a\\/+b", "a\\+/b", "a/b/c", "bc/a")
                .map(ids -> Caller.combining(Arrays.stream(ids.split("/"))
                        .map(id -> Caller.of("k", id))
                        .toList()))
                .toList();

        for (boolean admitted : List.of(true, false)) {
            assertThat(callers).allMatch(it -> limiter.tryAcquire(policy, it, 2).admitted() == admitted);
        }
    }

    @Test
    void aCombinationOrAnotherKeyKeepsTheCallersPlanNumbersAndAnchor() {
        Caller model = Caller.of("model", "small");
        Caller pro = ann.withPlan("pro")
                .withAllowance("other", "l", Allowance.UNLIMITED)
                .withBillingAnchor(clock.instant(), ZoneOffset.UTC);
        Caller both = Caller.combining(List.of(pro, model));

        assertThat(Caller.combining(List.of(pro))).isSameAs(pro);
        assertThat(both.parts()).containsExactly(pro, model);
        assertThat(both).isEqualTo(pro.countedAs(Caller.combining(List.of(ann, model))));
        assertThat(List.of(both.kind(), both.id())).containsExactly("account+model", "ann+small");
        assertThat(both.policiesWithAllowances()).containsExactly("other");
        assertThat(both.billingAnchor()).isEqualTo(pro.billingAnchor()).isPresent();
        assertThat(limiter.tryAcquire(policy, pro.countedAs(model), 4).admitted())
                .isTrue();
        assertThat(limiter.usage(policy, model).usage("minute").used()).hasValue(4);
    }

    @Test
    void aPlainCostGovernsRequestsAloneAndAnUnknownUnitIsAnError() {
        Policy mixed = Policy.of(
                "p",
                Limit.of("requests", "9/s"),
                Limit.builder("tokens", "99/s").unit("Tokens").build(),
                Limit.concurrent("slots", 9).build());

        try (Permit plain = limiter.tryAcquire(mixed, ann, 3).permit();
                Permit byUnit =
                        limiter.tryAcquire(mixed, ann, Map.of("TOKENS", 20L)).permit()) {
            assertThat(limiter.usage(mixed, ann).usages())
                    .extracting(usage -> usage.used().orElseThrow())
                    .containsExactly(4L, 21L, 2L);
            assertThat(Stream.of("tokens", "requests", "points").filter(plain::counts))
                    .containsExactly("tokens");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> byUnit.report("tokens", -1))
                    .withMessageContaining("negative");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.tryAcquire(mixed, ann, Map.of("token", 1L)))
                .withMessageContaining("Its units are [requests, tokens]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> limiter.pause(mixed, ann, Duration.ofSeconds(1)))
                .withMessageContaining("withPauses");
    }

    @Test
    void aRequestWithNothingToSettleSharesOnePermit() {
        Permit admitted = limiter.tryAcquire(policy, ann).permit();

        assertThat(admitted).isSameAs(limiter.tryAcquire(policy, ann, 9).permit());
        assertThat(admitted.needsSettlement()).isFalse();
        assertThat(admitted.settle()).isCompleted();
    }

    @Test
    void aSlotInUseStaysHeldWhenATestsClockJumps() {
        Policy slots = Policy.of("p", Limit.concurrent("l", 1).build());
        try (Permit permit = limiter.tryAcquire(slots, ann).permit()) {
            clock.advance(3_600_000);

            Usage refused = limiter.tryAcquire(slots, ann).refusedBy().orElseThrow();
            assertThat(List.of(refused.rate(), refused.resetAt())).allMatch(Optional::isEmpty);
            assertThat(refused.decidedAt()).isEqualTo(clock.instant());
            assertThat(refused.limit().size()).isOne();
            assertThat(permit.needsSettlement()).isTrue();
        }
        assertThat(limiter.usage(slots, ann).usage("l").remaining()).hasValue(1);
    }

    @Test
    void codeThatThrowsLeaksNoSlot() {
        Policy slots = Policy.of("p", Limit.concurrent("l", 1).refundable(true).build());
        RateLimiter broken = new RateLimiter(store, decision -> {
            throw new IllegalStateException();
        });

        assertThatThrownBy(() -> broken.tryAcquire(slots, ann)).isInstanceOf(IllegalStateException.class);
        assertThat(broken.tryAcquireAsync(slots, ann)).isCompletedExceptionally();
        Decision decision = limiter.tryAcquire(slots, ann);
        assertThat(decision.admitted()).isTrue();
        assertThat(decision.permit().settle(usage -> {
                    throw new IllegalStateException();
                }))
                .isCompleted();

        assertThat(limiter.usage(slots, ann).usage("l").used()).hasValue(0);
    }

    @Test
    void aRefundWinsOverReportsAndHappensOnceHoweverItIsAskedFor() {
        Policy paid =
                Policy.of("p", Limit.builder("l", "99/day").refundable(true).build());
        limiter.tryAcquire(paid, ann, 10);
        Decision refunded = limiter.tryAcquire(paid, ann, 5);
        Decision kept = limiter.tryAcquire(paid, ann, 8);

        refunded.permit().report(Limit.REQUESTS, 50);
        refunded.permit().settle(usage -> true).join();
        refunded.permit().report(Limit.REQUESTS, 60);
        limiter.refund(refunded.usages());
        kept.permit().report(Limit.REQUESTS, 3);
        kept.permit().close();
        kept.permit().settle(usage -> true).join();
        assertThat(limiter.usage(paid, ann).usage("l").used()).hasValue(13);

        limiter.refund(kept.usages());
        assertThat(limiter.usage(paid, ann).usage("l").used()).hasValue(10);
    }

    private static Arguments mistake(String explanation, ThrowingCallable attempt) {
        return Arguments.of(explanation, attempt);
    }

    private static Limit[] limits(int count) {
        return IntStream.range(0, count).mapToObj(i -> Limit.of("l" + i, "1/s")).toArray(Limit[]::new);
    }
}
