package dev.ratelimit.spring.internal.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The counting itself, on instances that share tables in this process and take their rounds when told to. */
class ActivityTest {
    private static final Policy API = policy("api");

    private final FakeClock clock = new FakeClock();
    private final MemoryStore usage = new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
    private final RateLimiter limiter = new RateLimiter(usage);
    private final Map<String, SharedTable> tables = new ConcurrentHashMap<>();
    private volatile boolean away;

    private final Store store = new Store() {
        @Override
        public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
            return usage.apply(operations);
        }

        @Override
        public long millis() {
            return clock.millis();
        }

        @Override
        public SharedTable table(String name, int maxRows) {
            return tables.computeIfAbsent(name, same -> new SharedTable(name, maxRows, clock) {
                @Override
                public Naming naming() {
                    return Naming.SHARED;
                }

                @Override
                protected void fetch() {
                    if (away) {
                        throw new StoreException("Away");
                    }
                }
            });
        }
    };

    private final Activity activity = new Activity(store);

    private record Request(long at, Digest caller, boolean admitted) {}

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void everyCountIsWithinItsStatedError(int seed) {
        Random random = new Random(seed);
        List<Activity> instances =
                Stream.generate(() -> new Activity(store)).limit(1 + seed % 4).toList();
        double strangers = 0.2 + 0.7 * random.nextDouble();
        List<Request> requests = new ArrayList<>();
        for (int i = 0; i < 60_000; i++) {
            // The regulars follow a power law, and change now and then.
            String id = random.nextDouble() < strangers
                    ? "once " + i
                    : "regular " + ((int) Math.pow(600, random.nextDouble()) + i / 9_000);
            Activity instance = instances.get(random.nextInt(instances.size()));
            Decision decision = limiter.tryAcquire(API, Caller.of("account", id));
            instance.record(decision);
            requests.add(new Request(clock.millis(), Digest.of("account", id), decision.admitted()));
            clock.advance(random.nextInt(16));
            if (random.nextInt(seed % 2 == 0 ? 300 : 9_000) == 0) {
                instance.work();
            }
        }
        instances.forEach(Activity::work);

        Activity.Report report = instances.get(0).report(100);
        Activity.OfPolicy api = report.policies().get("api");
        List<Request> recent = requests.stream()
                .filter(it -> it.at() >= report.callersSince().toEpochMilli())
                .toList();
        assertThat(recent.size()).isBetween(30_000, 55_000);
        assertThat(api.busiest().error()).isPositive();
        assertWithinError(api.busiest(), recent);
        assertWithinError(
                api.mostRefused(), recent.stream().filter(it -> !it.admitted()).toList());
        Map<List<Object>, Long> steps = requests.stream()
                .collect(groupingBy(it -> List.of(it.at() / 10_000 * 10_000, it.admitted()), counting()));
        for (Activity.Point point : api.traffic()) {
            long start = point.start().toEpochMilli();
            assertThat(List.of(point.admitted(), point.refused()))
                    .containsExactly(
                            steps.getOrDefault(List.of(start, true), 0L),
                            steps.getOrDefault(List.of(start, false), 0L));
        }
    }

    private static void assertWithinError(Activity.Ranking ranking, List<Request> requests) {
        Map<Digest, Long> truth = requests.stream().collect(groupingBy(Request::caller, counting()));
        assertThat(ranking.total()).isEqualTo(requests.size());
        assertThat(ranking.error()).isLessThanOrEqualTo(requests.size() / 101);
        assertThat(ranking.callers()).isNotEmpty().isSortedAccordingTo(Comparator.comparing(it -> -it.count()));
        for (Activity.Ranked ranked : ranking.callers()) {
            assertThat(ranked.error()).isBetween(0L, ranking.error());
            assertThat(truth.remove(ranked.digest())).isBetween(ranked.count(), ranked.count() + ranked.error());
        }
        long last =
                ranking.callers().size() < 100 ? 0 : ranking.callers().get(99).count();
        assertThat(truth.values()).allMatch(unlisted -> unlisted <= last + ranking.error());
    }

    @Test
    void noCountIsLostAmongManyThreads() {
        Decision decision = limiter.tryAcquire(API, Caller.of("account", "acme"));

        Race.run(64, 64, thread -> {
            for (int i = 0; i < 5_000; i++) {
                activity.record(decision);
                if (thread == 0 && i % 100 == 0) {
                    activity.work();
                }
            }
            return thread;
        });

        assertThat(busiest(activity).callers())
                .singleElement()
                .extracting(Activity.Ranked::count, Activity.Ranked::error)
                .containsExactly(320_000L, 0L);
    }

    @Test
    void aFloodTakesBoundedMemoryAndPushesOutNoCustomerOrTopCaller() {
        Caller acme = Caller.of("account", "acme");
        ask(API, acme.withPlan("pro"));
        IntStream.range(0, 9_000).forEach(i -> ask(API, Caller.of("ip", "203.0.113.7")));
        List<Policy> policies =
                IntStream.range(0, 50).mapToObj(i -> policy("p" + i)).toList();
        RateLimiter small = new RateLimiter(new MemoryStore(clock, 1 << 20));
        long before = Heap.inUse();

        for (int i = 0; i < 100_000; i++) {
            Caller stranger = Caller.of("header", i + "x".repeat(i % 100 == 0 ? 100_000 : 200))
                    .withPlan(Caller.ANONYMOUS);
            activity.record(small.tryAcquire(policies.get(i % 50), stranger));
            if (i % 3_000 == 0) {
                activity.work();
            }
        }

        // The ids alone are over 100 MB.
        assertThat(Heap.inUse() - before).isLessThan(40 << 20);
        assertThat(tables.values().stream().flatMap(table -> table.rows().stream()))
                .isNotEmpty()
                .allMatch(row -> row.value().length < 100_000);
        assertThat(activity.lastSeen("api", acme)).isPresent();
        assertThat(busiest(activity).callers().get(0).name().id()).isEqualTo("203.0.113.7");
    }

    @Test
    void countsAgeOutAndAnOutageLosesNone() {
        Activity other = new Activity(store);
        ask(API, Caller.of("account", "acme"));
        away = true;
        activity.work();
        assertThat(activity.report(1).complete()).isFalse();
        away = false;
        clock.advance(5 * 60_000);
        activity.work();

        for (Activity asked : List.of(activity, other)) {
            assertThat(busiest(asked).total()).isEqualTo(1);
        }
        clock.advance(60_000);
        for (Activity asked : List.of(activity, other)) {
            assertThat(busiest(asked).callers()).isEmpty();
            assertThat(asked.report(1).policies().get("api").traffic())
                    .filteredOn(point -> point.admitted() == 1)
                    .hasSize(1);
        }
        clock.advance(10 * 60_000);
        for (Activity asked : List.of(activity, other)) {
            assertThat(asked.report(1).policies()).isEmpty();
        }
    }

    @Test
    void aRequestCountsOnceForEachPolicyAndCaller() {
        Policy two = Policy.builder("two")
                .limit(limit("a", "9/h"))
                .limit(limit("b", "9/h"))
                .limit(limit("c", "9/h"))
                .build();
        Policy closed = Policy.builder("closed").limit(limit("l", "0/h")).build();
        Caller acme = Caller.of("account", "acme");
        Caller address = Caller.of("ip", "203.0.113.7");
        List<Claim> claims = List.of(
                Claim.of(two, two.limit("a"), acme, 1),
                Claim.of(two, two.limit("b"), address, 1),
                Claim.of(two, two.limit("c"), acme.withPlan("pro"), 1),
                Claim.of(closed, closed.limit("l"), acme, 1));

        activity.record(limiter.tryAcquire(claims.subList(0, 3)));
        activity.record(limiter.tryAcquire(claims));

        Map<String, Activity.OfPolicy> policies = activity.report(9).policies();
        assertThat(policies.get("two").busiest().callers())
                .extracting(Activity.Ranked::count)
                .containsExactly(2L, 2L);
        assertThat(policies.get("two").mostRefused().callers()).isEmpty();
        assertThat(Stream.of("two", "closed")
                        .map(name -> policies.get(name).traffic().get(89))
                        .map(it -> it.admitted() + "/" + it.refused()))
                .containsExactly("1/0", "0/1");
        assertThat(activity.lastSeen("two", acme).orElseThrow().caller().plan()).contains("pro");
    }

    @Test
    void theLatestPlanNumbersAndAnchorAreKnown() {
        Caller acme = Caller.of("header", "k".repeat(5_000) + "tail");
        Caller special = acme.withPlan("pro")
                .withAllowance("api", "l", Allowance.of("77/h"))
                .withBillingAnchor(Instant.parse("2026-03-31T00:00:00Z"), ZoneOffset.UTC);
        ask(API, acme.withPlan("free"));
        ask(API, special);
        Digest digest = Digest.of(acme.kind(), acme.id());

        assertThat(activity.lastSeen("api", acme).orElseThrow().caller()).isEqualTo(special);
        assertThat(limiter.usage(
                                API,
                                activity.lastSeen("api", Caller.ofDigest("header", digest))
                                        .orElseThrow()
                                        .caller())
                        .usage("l")
                        .size())
                .hasValue(77);
        assertThat(activity.lastSeen("other", acme)).isEmpty();
        assertThat(activity.name(digest)).contains(new Activity.Name("header", "••••tail", true));
        assertThat(activity.caller(digest)).isEmpty();

        ask(API, acme);
        assertThat(activity.lastSeen("api", acme)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "header, sk_live_0123456789wxyz, ••••wxyz",
        "param, ann@x.test, ••••st",
        "bean, abc, ••••",
        "key, 😀😀😀😀, ••••😀",
        "account, acme, acme",
        "ip, 203.0.113.7, 203.0.113.7"
    })
    void whatMayBeASecretIsMasked(String kind, String id, String shown) {
        assertThat(Activity.nameOf(Caller.of(kind, id))).isEqualTo(new Activity.Name(kind, shown, !id.equals(shown)));
        assertThat(Activity.nameOf(Caller.combining(List.of(Caller.of("user", "ann"), Caller.of(kind, id))))
                        .id())
                .isEqualTo("ann+" + shown);
    }

    @Test
    void aRowThatCannotBeReadIsPassedOver() {
        ask(API, Caller.of("account", "acme"));
        activity.work();
        SharedTable table = tables.values().stream()
                .filter(it -> !it.rows().isEmpty())
                .findFirst()
                .orElseThrow();
        table.put(Digest.of("cut"), Arrays.copyOf(table.rows().get(0).value(), 20), SharedTable.NEVER);
        table.put(Digest.of("foreign"), "text".getBytes(UTF_8), SharedTable.NEVER);

        assertThat(busiest(new Activity(store)).total()).isEqualTo(1);
    }

    private void ask(Policy policy, Caller caller) {
        activity.record(limiter.tryAcquire(policy, caller));
    }

    private static Activity.Ranking busiest(Activity asked) {
        return asked.report(100).policies().get("api").busiest();
    }

    private static Policy policy(String name) {
        return Policy.builder(name).limit(limit("l", "20/h")).build();
    }

    private static Limit limit(String name, String rate) {
        return Limit.builder(name, rate).build();
    }
}
