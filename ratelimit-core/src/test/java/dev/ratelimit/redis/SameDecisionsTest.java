package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import dev.ratelimit.internal.Verdict;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Gives both stores the same random histories. {@code Bucket4jReferenceTest} holds their buckets to a third party's. */
class SameDecisionsTest {

    private static final int HISTORIES = Integer.getInteger("histories", 60);
    private static final int STEPS = 400;
    private static final List<String> PLANS = List.of("a", "b", "c");
    private static final List<String> ZONES = List.of("UTC", "Europe/Berlin", "Asia/Kolkata");

    /** What else happens in a history. */
    private enum Kind {
        /** Nothing that a remembered refusal may miss. */
        STEADY,
        /** Numbers and anchors change, and the clock steps back a little. */
        UNSTEADY,
        /** The same, with limits so large that logs merge their entries. */
        LARGE,
        /** Numbers change, and requests have tickets. */
        QUEUES,
        /** Numbers change, and the clock steps far back. */
        TIME_TRAVEL
    }

    private final FakeClock clock = new FakeClock();
    private final Map<Action, Integer> actions = new EnumMap<>(Action.class);
    private final Map<Verdict, Integer> verdicts = new EnumMap<>(Verdict.class);

    @Test
    void everyFigureIsTheSame() {
        List<Kind> kinds = List.of(Kind.LARGE, Kind.UNSTEADY, Kind.QUEUES, Kind.UNSTEADY, Kind.TIME_TRAVEL);
        try (RedisStore redis = TestRedisStores.forgetful(builder()).connect()) {
            for (int seed = 0; seed < HISTORIES; seed++) {
                new History(seed, kinds.get(seed % kinds.size()), redis, SameDecisionsTest::figures).play();
            }
        }

        assertThat(actions).containsKeys(Action.values());
        assertThat(verdicts.get(Verdict.REFUSED)).isGreaterThan(HISTORIES * STEPS / 10);
        assertThat(verdicts.get(Verdict.ADMITTED)).isGreaterThan(HISTORIES * STEPS / 10);
    }

    @Test
    void rememberedRefusalsChangeNoOutcome() {
        try (RedisStore redis = builder().connect()) {
            for (int seed = 0; seed < HISTORIES / 2; seed++) {
                new History(seed, Kind.STEADY, redis, (asked, read) -> Verdict.of(asked, read) == Verdict.REFUSED)
                        .play();
            }
        }

        assertThat(verdicts).containsKeys(Verdict.ADMITTED, Verdict.REFUSED);
    }

    private RedisStore.Builder builder() {
        return TestRedisStores.onClock(
                TestRedisStores.isolated(
                        RedisStore.builder(RedisProcess.shared().uri())),
                clock);
    }

    private static Object figures(List<Operation> operations, List<Reading> readings) {
        return IntStream.range(0, readings.size())
                .mapToObj(i -> operations.get(i).action() == Action.QUEUE
                        ? List.of(readings.get(i).level(), readings.get(i).fitsAt())
                        : readings.get(i))
                .toList();
    }

    /** A limiter on a store that gives each call to both stores, and compares their answers. */
    private final class History implements Store {

        private final int seed;
        private final Kind kind;
        private final Random random;
        private final Store memory = new MemoryStore(clock, 1 << 20);
        private final Store redis;
        private final BiFunction<List<Operation>, List<Reading>, Object> view;
        private final RateLimiter limiter = new RateLimiter(this);
        private final List<Algorithm> algorithms;
        private final List<Decision> earlier = new ArrayList<>();
        private final Map<Long, Operation> slots = new HashMap<>();

        /** Not thrown, since a settlement never fails. */
        private final List<String> differences = new ArrayList<>();

        private Policy policy;
        private int step;

        History(int seed, Kind kind, Store redis, BiFunction<List<Operation>, List<Reading>, Object> view) {
            this.seed = seed;
            this.kind = kind;
            this.random = new Random(seed);
            this.redis = redis;
            this.view = view;
            this.algorithms = Stream.generate(() -> pick(List.of(Algorithm.values())))
                    .limit(1 + random.nextInt(3))
                    .toList();
            this.policy = policy();
        }

        void play() {
            long pace = pick(List.of(5L, 300L, 20_000L, 3_000_000L));
            long behind = 0;
            for (; step < STEPS; step++) {
                // Both stores keep ended usage for a second, so they agree while the clock is no further back.
                long move = (kind == Kind.UNSTEADY || kind == Kind.LARGE) && random.nextInt(20) == 0
                        ? -random.nextLong(1000 - behind)
                        : random.nextInt(3) * random.nextLong(pace);
                behind = Math.max(0, behind - move);
                advance(move);
                if (kind != Kind.STEADY && random.nextInt(100) == 0) {
                    policy = policy();
                }
                act(caller());
                assertThat(differences)
                        .as("seed %d, %s, step %d", seed, kind, step)
                        .isEmpty();
            }
            earlier.forEach(decision -> decision.permit().close());
            clock.set("2027-01-15T10:00:07.250Z");
        }

        private void act(Caller caller) {
            int what = random.nextInt(100);
            if (what < 1 && kind != Kind.LARGE) {
                limiter.reset(policy, caller);
            } else if (what < 3 && policy.pausable()) {
                limiter.pause(policy, caller, Duration.ofMillis(1 + random.nextInt(5_000)))
                        .join();
            } else if (what < 8 && !earlier.isEmpty()) {
                limiter.refund(recent().usages().stream()
                        .filter(it -> it.limit().refundable())
                        .toList());
            } else if (what < 30 && !earlier.isEmpty()) {
                Permit permit = recent().permit().and(recent().permit());
                permit.report(pick(List.of("tokens", Limit.REQUESTS)), random.nextInt(pick(List.of(3, 8, 60))));
                permit.settle(usage -> random.nextInt(4) == 0).join();
            } else {
                long cost = random.nextInt(4) == 0 ? 1 + random.nextInt(6) : 1;
                Decision decision = limiter.tryAcquire(policy.limits().stream()
                        .map(limit -> {
                            Caller who = random.nextInt(5) == 0 ? caller() : caller;
                            return what > 94 ? Claim.free(policy, limit, who) : Claim.of(policy, limit, who, cost);
                        })
                        .toList());
                if (decision.admitted()) {
                    earlier.add(decision);
                }
                // With no ended usage left, which the step would revive in the store that has not dropped it yet.
                if (kind == Kind.TIME_TRAVEL
                        && what < 50
                        && decision.usages().stream().allMatch(Usage::charged)) {
                    advance(-pick(List.of(9_999L, 10_001L, 3_600_000L, 3_456_000_000L)));
                }
            }
        }

        /** As an instance would renew its slots meanwhile. In memory they have no lease. */
        private void advance(long millis) {
            clock.advance(millis);
            if (!slots.isEmpty()) {
                redis.apply(List.copyOf(slots.values())).join();
            }
        }

        @Override
        public CompletableFuture<List<Reading>> apply(List<Operation> asked) {
            List<Operation> operations = kind == Kind.QUEUES && random.nextBoolean() ? withTickets(asked) : asked;
            List<Reading> readings = memory.apply(operations).join();
            Object expected = view.apply(operations, readings);
            Object actual = view.apply(operations, redis.apply(operations).join());
            if (!actual.equals(expected)) {
                differences.add("%s%nin memory: %s%nin Redis: %s".formatted(operations, expected, actual));
            }

            Verdict verdict = Verdict.of(operations, readings);
            verdicts.merge(verdict, 1, Integer::sum);
            for (Operation operation : operations) {
                actions.merge(operation.action(), 1, Integer::sum);
                if (operation.action() == Action.RESET) {
                    slots.values().removeIf(slot -> slot.identity().equals(operation.identity()));
                } else if (operation.action() == Action.REFUND) {
                    slots.remove(operation.holder());
                } else if (operation.holder() != 0 && verdict.charges(operation.action())) {
                    slots.put(operation.holder(), operation.force(1));
                }
            }
            return CompletableFuture.completedFuture(readings.subList(0, asked.size()));
        }

        private List<Operation> withTickets(List<Operation> asked) {
            List<Operation> operations = new ArrayList<>();
            List<Operation> followers = new ArrayList<>();
            Ticket ticket = ticket();
            for (Operation operation : asked) {
                boolean waits = operation.action() == Action.ENFORCE && operation.amount() > 0;
                operations.add(
                        waits || operation.action() == Action.PEEK
                                ? operation.with(operation.action(), ticket)
                                : operation);
                for (int more = waits ? random.nextInt(3) : 0; more > 0; more--) {
                    followers.add(operation.with(random.nextInt(4) == 0 ? Action.LEAVE : Action.QUEUE, ticket()));
                }
            }
            // A place is left in a call of its own.
            followers.stream().filter(it -> it.action() == Action.QUEUE).forEach(operations::add);
            for (Operation leave : followers) {
                if (leave.action() == Action.LEAVE) {
                    actions.merge(Action.LEAVE, 1, Integer::sum);
                    List.of(memory, redis)
                            .forEach(store -> store.apply(List.of(leave)).join());
                }
            }
            return operations;
        }

        private Ticket ticket() {
            return new Ticket(
                    1 + random.nextInt(30),
                    pick(List.of(Ticket.POLLING, 0L, 900L, 60_000L, 9_000_000L)),
                    pick(List.of(0L, 0L, 4L)));
        }

        private Policy policy() {
            Policy.Builder builder = Policy.builder("p" + seed).plans(PLANS.toArray(String[]::new));
            for (int i = 0; i < algorithms.size(); i++) {
                Algorithm algorithm = algorithms.get(i);
                Limit.Builder limit = algorithm == Algorithm.CONCURRENCY ? slots("l" + i) : rate("l" + i, algorithm);
                builder.limit(limit.shadow(i > 0 && random.nextInt(4) == 0).build());
            }
            return kind != Kind.TIME_TRAVEL && seed % 2 == 0 ? builder.build().withPauses() : builder.build();
        }

        private Limit.Builder slots(String name) {
            // The limiter's own renewals, which run on real time, stay out of the history.
            return Limit.concurrent(name, 5 + random.nextInt(30))
                    .lease(Duration.ofHours(1))
                    .plan("b", Allowance.concurrent(random.nextInt(20)));
        }

        private Limit.Builder rate(String name, Algorithm algorithm) {
            List<String> periods = algorithm == Algorithm.QUOTA
                    ? List.of("hour", "day", "week", "month")
                    : List.of("700ms", "s", "7s", "min", "h", "day");
            String period = pick(periods);
            Supplier<String> rate = () -> (kind == Kind.LARGE ? 200 + random.nextInt(200) : 1 + random.nextInt(20))
                    + "/" + (algorithm.isBucket() ? pick(periods) : period);
            Limit.Builder limit = Limit.builder(name, rate.get())
                    .algorithm(algorithm)
                    .plan("b", Allowance.of(rate.get()))
                    .plan("c", Allowance.of(random.nextInt(10) == 0 ? "0/s" : rate.get()))
                    .unit(pick(List.of("tokens", Limit.REQUESTS)))
                    .refundable(random.nextBoolean());
            if (algorithm.isBucket() && random.nextBoolean()) {
                limit.burst(1 + random.nextInt(15));
            }
            if (algorithm == Algorithm.QUOTA) {
                limit.zone(ZoneId.of(pick(ZONES)));
                if (kind != Kind.TIME_TRAVEL) {
                    limit.threshold(50).overage(pick(List.of(0L, 0L, 4L, Allowance.ANY_OVERAGE)));
                }
            }
            return limit;
        }

        private Caller caller() {
            boolean alone = kind == Kind.LARGE || kind == Kind.TIME_TRAVEL;
            Caller caller = Caller.of("k", alone ? "0" : String.valueOf(random.nextInt(2)));
            Random anchors = new Random(seed + (kind == Kind.STEADY ? 0 : step / 25));
            if (seed % 3 == 0 && anchors.nextInt(5) > 0) {
                caller = caller.withBillingAnchor(
                        Instant.ofEpochMilli(anchors.nextLong(1L << 41)), ZoneId.of(ZONES.get(anchors.nextInt(3))));
            }
            return kind != Kind.STEADY && random.nextInt(4) == 0 ? caller.withPlan(pick(PLANS)) : caller;
        }

        private Decision recent() {
            return earlier.get(Math.max(0, earlier.size() - 1 - random.nextInt(8)));
        }

        private <T> T pick(List<T> choices) {
            return choices.get(random.nextInt(choices.size()));
        }
    }
}
