package dev.ratelimit;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Two limiters on each kind of store. */
class OverridesTest {
    private static final Duration HOUR = Duration.ofHours(1);
    private static final Caller ACME = Caller.of("account", "acme");
    private static final Caller OTHER = Caller.of("account", "other");
    private static final Policy API = Policy.builder("api")
            .plans("free", "pro")
            .limit(Limit.builder("minute", "2/min")
                    .plan("pro", Allowance.of("4/min"))
                    .build())
            .limit(Limit.builder("monthly", "100/month")
                    .plan("pro", Allowance.of("200/month").withOverage(50))
                    .build())
            .build();

    @Nested
    class InMemory extends Contract {
        private Store store;

        @Override
        Store open() {
            store = store != null ? store : new MemoryStore(clock, 1 << 24);
            return store;
        }

        @AfterEach
        void forget() {
            store = null;
        }
    }

    @Nested
    @Tag("servers")
    class OnRedis extends Contract {
        @Override
        Store open() {
            return connect(RedisStore.builder(RedisProcess.shared().uri()));
        }
    }

    @Nested
    @Tag("servers")
    class OnCluster extends Contract {
        private RedisCluster cluster;

        @BeforeAll
        void start() {
            cluster = new RedisCluster();
        }

        @AfterAll
        void stop() {
            cluster.close();
        }

        @Override
        Store open() {
            return connect(RedisStore.clusterBuilder(cluster.uris()));
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Contract {
        final FakeClock clock = new FakeClock();
        private final List<Store> stores = new ArrayList<>();
        private final List<OverrideEvent> events = new CopyOnWriteArrayList<>();
        private String prefix;
        private RateLimiter one;
        private RateLimiter two;

        abstract Store open();

        Store connect(RedisStore.Builder builder) {
            return TestRedisStores.onClock(TestRedisStores.isolated(builder), clock)
                    .keyPrefix(prefix)
                    .connect();
        }

        @BeforeEach
        void startInstances() {
            clock.set("2027-01-15T10:00:00Z");
            prefix = UUID.randomUUID().toString();
            events.clear();
            one = instance();
            two = instance();
        }

        @AfterEach
        void stopInstances() {
            stores.forEach(Store::close);
            stores.clear();
        }

        @Test
        void anOverrideWinsOverThePlanAndOwnNumbersOnEveryInstanceUntilItEnds() {
            Caller acme = ACME.withPlan("pro").withAllowance("api", "minute", Allowance.of("3/min"));
            assertThat(admitted(two, API, acme, 5)).isEqualTo(3);

            OverrideEntry entry = one.overrides()
                    .set(numbers(API, "Minute", "10/min").lasting(HOUR).note(" launch week "), "ann");

            assertThat(size(one, API, "minute", acme)).isEqualTo(10);
            assertThat(size(instance(), API, "minute", acme)).isEqualTo(10);
            soon(() -> size(two, API, "minute", acme) == 10);
            // The clock stands still, so the refusal that it remembers has not lapsed.
            assertThat(admitted(two, API, acme, 12)).isEqualTo(7);
            assertThat(two.usage(API, acme).usages())
                    .extracting(Usage::overridden)
                    .containsExactly(true, false);
            assertThat(size(two, API, "minute", OTHER)).isEqualTo(2);
            assertThat(two.overrides().of("API", ACME)).singleElement().satisfies(seen -> {
                assertThat(seen.id()).isEqualTo(entry.id());
                assertThat(seen.note()).isEqualTo("launch week");
                assertThat(seen.by()).isEqualTo("ann");
                assertThat(seen.allowance()).contains(Allowance.of("10/min"));
                assertThat(seen.until()).contains(Instant.parse("2027-01-15T11:00:00Z"));
            });
            assertThat(events).containsExactly(new OverrideEvent(OverrideEvent.Action.SET, entry, "ann", ACME));

            clock.advance(HOUR.toMillis() - 1);
            assertThat(size(two, API, "minute", acme)).isEqualTo(10);
            clock.advance(1);
            assertThat(size(two, API, "minute", acme)).isEqualTo(3);
            assertThat(two.overrides().find(entry.id())).isEmpty();
        }

        @Test
        void everyKindOfNumbersCanBeGivenAndKeepsWhatItDoesNotState() {
            Policy policy = Policy.builder("kinds")
                    .plans("free", "pro")
                    .limit(Limit.builder("bucket", "1/s")
                            .burst(2)
                            .plan("pro", Allowance.of("9/s").withBurst(50))
                            .build())
                    .limit(Limit.concurrent("slots", 1).build())
                    .build();
            Caller pro = ACME.withPlan("pro");

            one.overrides().set(numbers(policy, "bucket", "20/s"), "ann");
            assertThat(size(one, policy, "bucket", pro)).isEqualTo(50);
            one.overrides().set(OverrideChange.numbers(policy, ACME, "bucket", Allowance.burst(70)), "ann");
            assertThat(size(one, policy, "bucket", pro)).isEqualTo(70);
            assertThat(one.usage(policy, pro).usage("bucket").rate()).contains(Rate.parse("9/s"));
            one.overrides().set(OverrideChange.numbers(policy, ACME, "slots", Allowance.concurrent(3)), "ann");
            List<Decision> running = IntStream.range(0, 5)
                    .mapToObj(i -> one.tryAcquire(policy, pro))
                    .toList();
            assertThat(running).filteredOn(Decision::admitted).hasSize(3);
            running.forEach(decision -> decision.permit().close());

            one.overrides().set(numbers(API, "minute", "unlimited"), "ann");
            one.overrides().set(numbers(API, "monthly", "300/month"), "ann");
            assertThat(one.tryAcquire(API, pro, 350).admitted()).isTrue();
            assertThat(one.tryAcquire(API, pro).admitted()).isFalse();
            one.overrides().set(numbers(API, "monthly", "0/month"), "ann");
            assertThat(one.tryAcquire(API, pro).retryAfter()).isEmpty();
        }

        @Test
        void topUpsFromTwoInstancesAddUpAndEndWithTheCallersOwnPeriod() {
            Caller anchored = OTHER.withBillingAnchor(Instant.parse("2026-12-10T00:00:00Z"), ZoneOffset.UTC);
            Race.run(
                    4,
                    20,
                    i -> (i % 2 == 0 ? one : two)
                            .overrides()
                            .set(OverrideChange.extra(API, ACME, "monthly", 10), "billing"));
            // Support does not know of the anchor.
            one.overrides().set(OverrideChange.extra(API, OTHER, "monthly", 7), "ann");
            soon(() -> size(one, API, "monthly", ACME) == 300 && size(two, API, "monthly", ACME) == 300);

            one.overrides().set(numbers(API, "minute", "unlimited"), "ann");
            one.overrides().set(numbers(API, "monthly", "1000/month"), "ann");
            assertThat(one.tryAcquire(API, ACME, 1200).usage("monthly")).satisfies(usage -> {
                assertThat(usage.charged()).isTrue();
                assertThat(usage.extra()).isEqualTo(200);
            });
            assertThat(one.tryAcquire(API, ACME).admitted()).isFalse();

            clock.set("2027-02-01T00:00:00Z");
            assertThat(size(one, API, "monthly", ACME)).isEqualTo(1000);
            assertThat(one.overrides().of("api", ACME)).hasSize(2);
            assertThat(size(one, API, "monthly", anchored)).isEqualTo(107);
            assertThat(one.overrides().of("api", OTHER).get(0).until()).contains(Instant.parse("2027-02-10T00:00:00Z"));
            clock.set("2027-02-10T00:00:00Z");
            assertThat(size(one, API, "monthly", anchored)).isEqualTo(100);
        }

        @Test
        void aBanSaysHowLongItLastsSpendsNothingAndIsNotLengthened() {
            Policy shared = Policy.of(
                    "shared", Limit.builder("all", "5/day").global(true).build());
            one.overrides().set(OverrideChange.ban(API, ACME).lasting(HOUR), "ann");
            soon(() -> two.overrides().hasBans("api"));
            clock.advance(600_000);

            Decision refused = two.tryAcquire(List.of(
                    Claim.of(shared, shared.limit("all"), ACME, 1), Claim.of(API, API.limit("minute"), ACME, 1)));

            assertThat(refused.retryAfter()).contains(Duration.ofMinutes(50));
            assertThat(refused.refusedBy().orElseThrow().ban().orElseThrow().by())
                    .isEqualTo("ann");
            assertThat(refused.usage("minute").remaining()).hasValue(0);
            assertThat(refused.usage("all").known()).isFalse();
            assertThat(two.acquireAsync(API, ACME, Duration.ofDays(1)).join().admitted())
                    .isFalse();
            assertThat(admitted(two, API, Caller.combining(List.of(Caller.of("param", "small"), ACME)), 1))
                    .isZero();
            assertThat(admitted(two, API, OTHER, 1)).isOne();
            assertThat(two.usage(shared, ACME).usage("all").used()).hasValue(0);
            assertThat(two.usage(API, ACME).usage("monthly")).satisfies(usage -> {
                assertThat(usage.used()).hasValue(0);
                assertThat(usage.ban()).isPresent();
            });
            assertThat(admitted(two, shared, ACME, 1)).isOne();
            clock.advance(3_000_000);
            assertThat(admitted(two, API, ACME, 3)).isEqualTo(2);
        }

        @Test
        void aBanWithNoEndHoldsUntilAnyInstanceRemovesIt() {
            Policy single = Policy.of(
                    "single", Limit.builder("all", "5/day").global(true).build());
            one.overrides().set(OverrideChange.ban(single, ACME), "ann");
            assertThat(one.tryAcquire(single, ACME)).satisfies(decision -> {
                assertThat(decision.admitted()).isFalse();
                assertThat(decision.retryAfter()).isEmpty();
            });

            assertThat(two.overrides().removeAll("single", ACME, OverrideEntry::isBan, "bob"))
                    .hasSize(1);

            soon(() -> one.tryAcquire(single, ACME).admitted());
            assertThat(events)
                    .extracting(event -> event.action() + " " + event.by() + " "
                            + event.entry().by())
                    .containsExactly("SET ann ann", "REMOVED bob ann");
            assertThat(one.overrides().remove(events.get(0).entry(), "ann")).isFalse();
        }

        @Test
        void aCombinationHasItsOwnOverrideAndCanBeNamedByItsDigest() {
            Caller small = Caller.combining(List.of(ACME, Caller.of("param", "small")));
            Caller listed = Caller.ofDigest(
                    small.kind(), Digest.ofHex(one.overrides().digestOf(small).hex()));

            one.overrides().set(OverrideChange.numbers(API, listed, "minute", Allowance.of("5/min")), "ann");

            assertThat(admitted(one, API, small, 9)).isEqualTo(5);
            assertThat(size(one, API, "minute", ACME)).isEqualTo(2);
            assertThat(one.usage(API, listed).usage("minute").used()).hasValue(5);
            one.reset(API, listed);
            assertThat(admitted(one, API, small, 9)).isEqualTo(5);
            assertThat(events.get(0).caller()).isNull();
        }

        @Test
        void offencesOnAllInstancesStartOneBanAndThenCountAfresh() {
            BanTrigger trigger = new BanTrigger(API, Rate.parse("10/day"), HOUR, false);
            IntStream.range(0, 9).forEach(i -> offend(i % 2 == 0 ? one : two, trigger, ACME));
            assertThat(one.overrides().hasBans("api") || two.overrides().hasBans("api"))
                    .isFalse();

            offend(one, trigger, ACME);

            assertThat(one.tryAcquire(API, ACME).retryAfter()).contains(HOUR);
            soon(() -> two.overrides().hasBans("api"));
            clock.advance(HOUR.toMillis() - 1_000);
            IntStream.range(0, 20).forEach(i -> offend(two, trigger, ACME));
            assertThat(two.tryAcquire(API, ACME).retryAfter()).contains(Duration.ofSeconds(1));
            clock.advance(1_000);
            IntStream.range(0, 9).forEach(i -> offend(two, trigger, ACME));
            assertThat(admitted(two, API, ACME, 1)).isOne();

            Race.run(
                    8,
                    60,
                    i -> (i % 2 == 0 ? one : two)
                            .overrides()
                            .countOffence(trigger, OTHER)
                            .join());
            IntStream.range(0, 20).forEach(i -> offend(one, trigger, Caller.EVERYONE));
            soon(() -> events.size() >= 2);
            assertThat(events).extracting(OverrideEvent::caller).containsExactlyInAnyOrder(ACME, OTHER);
            assertThat(events).extracting(OverrideEvent::by).containsOnly("rule");
        }

        @Test
        void aShadowPolicyOnlyReports() {
            Policy shadow = Policy.of(
                    "shadow", Limit.builder("minute", "9/min").shadow(true).build());
            BanTrigger trigger = new BanTrigger(shadow, Rate.parse("2/min"), HOUR, true);

            IntStream.range(0, 3).forEach(i -> offend(one, trigger, OTHER));
            soon(() -> !events.isEmpty());
            assertThat(events).extracting(OverrideEvent::action).containsExactly(OverrideEvent.Action.SHADOW_BAN);
            assertThat(one.overrides().hasBans("shadow")).isFalse();

            one.overrides().set(OverrideChange.ban(shadow, ACME), "ann");
            Decision decision = one.tryAcquire(shadow, ACME);
            assertThat(decision.admitted()).isTrue();
            assertThat(decision.usage("minute").exceeded()).isTrue();
            assertThat(decision.usage("minute").charged()).isFalse();
        }

        @Test
        void waitersFeelARaiseAndABan() throws Exception {
            Policy slow = Policy.of("slow", Limit.of("hour", "1/h"));
            Duration patience = Duration.ofDays(1);
            assertThat(admitted(two, slow, ACME, 1) + admitted(two, slow, OTHER, 1))
                    .isEqualTo(2);
            CompletableFuture<Decision> first = two.acquireAsync(slow, ACME, patience);
            CompletableFuture<Decision> second = two.acquireAsync(slow, ACME, patience);
            CompletableFuture<Decision> banned = two.acquireAsync(slow, OTHER, patience);
            await().during(Duration.ofMillis(200)).until(() -> !first.isDone() && !banned.isDone());

            one.overrides().set(numbers(slow, "hour", "2/h"), "ann");
            one.overrides().set(OverrideChange.ban(slow, OTHER).lasting(HOUR), "ann");

            assertThat(first.get(20, SECONDS).admitted()).isTrue();
            assertThat(banned.get(20, SECONDS).usage("hour").ban()).isPresent();
            assertThat(second).isNotDone();
            second.cancel(false);
            one.overrides().set(numbers(slow, "hour", "3/h"), "ann");
            soon(() -> size(two, slow, "hour", ACME) == 3);
            soon(() -> two.usage(slow, ACME).usage("hour").used().orElseThrow() == 2);
        }

        @Test
        void anOverrideThatNoLongerFitsIsIgnoredAndSaysWhy() {
            OverrideEntry entry = one.overrides().set(numbers(API, "minute", "10/min"), "ann");
            OverrideEntry topUp = one.overrides().set(OverrideChange.extra(API, ACME, "monthly", 5), "ann");
            Policy replaced = Policy.of("api", Limit.of("minute", "3/10s"), Limit.of("monthly", "100/30d"));

            try (LogCapture log = new LogCapture()) {
                assertThat(admitted(one, replaced, ACME, 9)).isEqualTo(3);
                assertThat(log.lines())
                        .filteredOn(line -> line.contains("no longer fits"))
                        .hasSize(1);
            }
            assertThat(size(one, replaced, "monthly", ACME)).isEqualTo(100);
            assertThat(entry.problemWith(replaced).orElseThrow()).contains("per 10 seconds");
            assertThat(topUp.problemWith(replaced).orElseThrow()).contains("only a quota");
            assertThat(entry.problemWith(Policy.of("api", Limit.of("x", "1/s"))).orElseThrow())
                    .contains("no limit");
            assertThat(entry.problemWith(API)).isEmpty();
            assertThat(size(one, API, "minute", ACME)).isEqualTo(10);
        }

        @Test
        void pagesHoldEachEntryOnceNewestFirst() {
            one.overrides()
                    .setAll(
                            IntStream.range(0, 250)
                                    .mapToObj(i -> OverrideChange.ban(API, Caller.of("ip", "10.0.0." + i)))
                                    .toList(),
                            "import");
            clock.advance(1);
            OverrideEntry newest = two.overrides().set(numbers(API, "minute", "9/min"), "ann");

            List<OverrideEntry> all = new ArrayList<>();
            String next = null;
            do {
                Overrides.Page page = two.overrides().list(entry -> true, next, 100);
                assertThat(page.total()).isEqualTo(251);
                all.addAll(page.entries());
                next = page.next();
            } while (next != null);

            assertThat(all).hasSize(251).doesNotHaveDuplicates().startsWith(newest);
            assertThat(events).hasSize(251);
            assertThat(two.overrides().list(OverrideEntry::isBan, null, 1).total())
                    .isEqualTo(250);
            assertThat(two.overrides().find(newest.id())).contains(newest);
            assertThat(two.overrides().find("../x")).isEmpty();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> two.overrides().list(entry -> true, "x", 1));
        }

        private RateLimiter instance() {
            Store store = open();
            stores.add(store);
            RateLimiter limiter = new RateLimiter(store);
            limiter.overrides().addListener(events::add);
            return limiter;
        }
    }

    @Test
    void aMistakeIsNamed() {
        Policy global =
                Policy.of("all", Limit.builder("day", "5/day").global(true).build());

        assertRefused(() -> numbers(API, "minuet", "5/min"), "no limit 'minuet'");
        assertRefused(() -> numbers(API, "minute", "5/h"), "counts per minute");
        assertRefused(() -> OverrideChange.numbers(API, ACME, "minute", Allowance.burst(5)), "only a bucket");
        assertRefused(() -> OverrideChange.numbers(API, ACME, "minute", Allowance.concurrent(5)), "only a concurrency");
        assertRefused(() -> numbers(global, "day", "9/day"), "global/all");
        assertRefused(() -> OverrideChange.extra(API, ACME, "minute", 5), "only a quota");
        assertRefused(() -> OverrideChange.extra(API, ACME, "monthly", 0), "'extra' must be");
        assertRefused(() -> OverrideChange.extra(API, ACME, "monthly", 5).lasting(HOUR), "Remove the duration");
        assertRefused(() -> OverrideChange.ban(API, ACME).lasting(Duration.ZERO), "duration");
        assertRefused(() -> OverrideChange.ban(API, ACME).lasting(Duration.ofSeconds(Long.MAX_VALUE)), "duration");
        assertRefused(() -> OverrideChange.ban(API, ACME).note("x".repeat(501)), "note");
        Overrides overrides = new RateLimiter(new MemoryStore()).overrides();
        assertRefused(() -> overrides.set(OverrideChange.ban(API, ACME), " "), "'by'");
        assertRefused(
                () -> overrides.setAll(
                        IntStream.rangeClosed(0, 1_000)
                                .mapToObj(i -> OverrideChange.extra(API, ACME, "monthly", 1))
                                .toList(),
                        "ann"),
                "1,000 top-ups");
    }

    @Test
    void anOverrideOfAClosedQuotaFollowsTheBillingAnchorWhoeverLookedFirst() {
        Policy policy = Policy.builder("api")
                .plans("free")
                .limit(Limit.builder("monthly", "100/month")
                        .plan("free", Allowance.of("0/month"))
                        .build())
                .build();
        FakeClock clock = new FakeClock();
        clock.set("2027-01-15T10:00:00Z");
        RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));
        limiter.overrides().set(numbers(policy, "monthly", "10/month"), "ann");
        Caller anchored = ACME.withBillingAnchor(Instant.parse("2026-12-10T00:00:00Z"), ZoneOffset.UTC);

        limiter.usage(policy, ACME);

        assertThat(limiter.tryAcquire(policy, anchored).usage("monthly").resetAt())
                .contains(Instant.parse("2027-02-10T00:00:00Z"));
    }

    @Test
    void aBurstWinsOverTheCallersOwnBurst() {
        Policy policy = Policy.of("api", Limit.builder("bucket", "1/s").burst(2).build());
        RateLimiter limiter = new RateLimiter(new MemoryStore());

        limiter.overrides().set(OverrideChange.numbers(policy, ACME, "bucket", Allowance.burst(70)), "ann");

        assertThat(size(limiter, policy, "bucket", ACME.withAllowance("api", "bucket", Allowance.burst(5))))
                .isEqualTo(70);
    }

    @Test
    void whatIsRemovedOrReplacedIsGoneAndTouchesNothingElse() {
        Overrides overrides = new RateLimiter(new MemoryStore()).overrides();
        Policy shop = Policy.of("shop", Limit.of("minute", "2/min"));
        overrides.set(numbers(API, "minute", "5/min"), "ann");
        OverrideEntry successor = overrides.set(numbers(API, "minute", "6/min"), "ann");
        OverrideEntry ban = overrides.set(OverrideChange.ban(API, ACME), "ann");
        OverrideEntry elsewhere = overrides.set(OverrideChange.ban(shop, ACME), "ann");
        assertThat(overrides.hasBans("api", "account")).isTrue();
        assertThat(overrides.hasBans("api", "ip")).isFalse();

        assertThat(overrides.remove(ban, "bob")).isTrue();

        assertThat(overrides.hasBans("api")).isFalse();
        assertThat(overrides.of("api", ACME)).singleElement().satisfies(left -> {
            assertThat(left.allowance()).isEqualTo(successor.allowance());
            assertThat(left.limit()).contains("minute");
        });
        assertThat(overrides.of("shop", elsewhere.caller())).containsExactly(elsewhere);
        assertThat(elsewhere.limit()).isEmpty();
        assertThat(overrides.list(entry -> true, null, 2).next()).isNull();
    }

    @Test
    void theLongestBanCountsAndLiftingItForgivesTheOffences() {
        RateLimiter limiter = new RateLimiter(new MemoryStore(new FakeClock(), 1 << 20));
        Overrides overrides = limiter.overrides();
        BanTrigger trigger = new BanTrigger(API, Rate.parse("2/h"), HOUR, false);
        offend(limiter, trigger, ACME);
        overrides.remove(overrides.set(OverrideChange.ban(API, ACME), "ann"), "ann");
        offend(limiter, trigger, ACME);
        assertThat(overrides.of("api", ACME)).isEmpty();
        offend(limiter, trigger, ACME);
        assertThat(overrides.banOf(API, ACME, true)).isEmpty();

        for (Duration byHand : List.of(HOUR.dividedBy(2), HOUR.multipliedBy(2))) {
            overrides.set(OverrideChange.ban(API, ACME).lasting(byHand), "ann");

            assertThat(overrides.banOf(API, ACME, true).orElseThrow().by()).isEqualTo("ann");
            assertThat(limiter.tryAcquire(API, ACME).retryAfter()).contains(Collections.max(List.of(HOUR, byHand)));
        }
    }

    @Test
    void aBanOfEveryoneClosesAGlobalLimit() {
        Policy global =
                Policy.of("all", Limit.builder("day", "5/day").global(true).build());
        RateLimiter limiter = new RateLimiter(new MemoryStore());

        limiter.overrides().set(OverrideChange.ban(global, Caller.EVERYONE), "ann");

        assertThat(limiter.tryAcquire(global, ACME).usage("day").ban()).isPresent();
    }

    @Test
    void topUpsCountFromThePeriodsFirstMomentAndTheStoredOnesTowardsTheBound() {
        FakeClock clock = new FakeClock();
        clock.set("2027-02-01T00:00:00Z");
        RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));
        OverrideChange topUp = OverrideChange.extra(API, ACME, "monthly", 1);
        limiter.overrides().set(numbers(API, "minute", "5/min"), "ann");

        limiter.overrides().setAll(Collections.nCopies(999, topUp), "ann");
        limiter.overrides().set(topUp, "ann");

        assertThat(size(limiter, API, "monthly", ACME)).isEqualTo(1_100);
        assertRefused(() -> limiter.overrides().set(topUp, "ann"), "1,000 top-ups");
    }

    @Test
    void aStoreDoesNotHoldOnToALimiterThatIsNoLongerUsed() {
        MemoryStore store = new MemoryStore();
        RateLimiter kept = new RateLimiter(store);
        WeakReference<OverrideIndex> dropped = new WeakReference<>(new RateLimiter(store).overrides().index);

        await().until(() -> {
            System.gc();
            return dropped.refersTo(null);
        });

        new RateLimiter(store).overrides().set(OverrideChange.ban(API, ACME), "ann");
        assertThat(kept.tryAcquire(API, ACME).admitted()).isFalse();
    }

    @Test
    void aLimiterThatIsOffSaysSoWhenAskedForAChange() {
        assertThatExceptionOfType(StoreException.class)
                .isThrownBy(() -> RateLimiter.disabled().overrides().set(OverrideChange.ban(API, ACME), "ann"))
                .withMessageContaining("limiting is off");
    }

    @Test
    void aFloodOfBansIsBoundedAndPushesNothingOut() {
        Overrides overrides = new RateLimiter(new MemoryStore(new FakeClock(), 1 << 26)).overrides();
        overrides.set(OverrideChange.ban(API, ACME), "ann");
        BanTrigger trigger = new BanTrigger(API, Rate.parse("1/min"), HOUR, false);

        try (LogCapture log = new LogCapture()) {
            for (int wave = 0; wave < 11; wave++) {
                CompletableFuture.allOf(IntStream.range(wave * 5_000, (wave + 1) * 5_000)
                                .mapToObj(i -> overrides.countOffence(trigger, Caller.of("ip", "flood" + i)))
                                .toArray(CompletableFuture<?>[]::new))
                        .join();
            }
            soon(() -> log.lines().toString().contains("is full"));
            assertThat(log.lines()).hasSizeLessThan(5);
        }

        assertThat(overrides.list(entry -> entry.by().equals("rule"), null, 1).total())
                .isBetween(49_000, 50_000);
        assertThat(overrides.banOf(API, Caller.of("ip", "flood0"), false)).isPresent();
        assertThat(overrides.of("api", ACME)).hasSize(1);
        overrides.set(OverrideChange.ban(API, OTHER), "ann");
        assertThat(overrides.of("api", OTHER)).hasSize(1);
    }

    private static void assertRefused(Runnable mistake, String message) {
        assertThatIllegalArgumentException().isThrownBy(mistake::run).withMessageContaining(message);
    }

    private static OverrideChange numbers(Policy policy, String limit, String rate) {
        return OverrideChange.numbers(policy, ACME, limit, Allowance.of(rate));
    }

    private static long size(RateLimiter limiter, Policy policy, String limit, Caller caller) {
        return limiter.usage(policy, caller).usage(limit).size().orElseThrow();
    }

    private static long admitted(RateLimiter limiter, Policy policy, Caller caller, int requests) {
        return IntStream.range(0, requests)
                .filter(i -> limiter.tryAcquire(policy, caller).admitted())
                .count();
    }

    private static void offend(RateLimiter limiter, BanTrigger trigger, Caller caller) {
        limiter.overrides().countOffence(trigger, caller).join();
    }

    private static void soon(Callable<Boolean> condition) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(30))
                .until(condition);
    }
}
