package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.EachRate;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.QuotaEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Periods;
import dev.ratelimit.internal.Reading;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** This release beside an instance that runs the script of release 0.1.0, unchanged, on the same keys. */
class RollingDeployTest {

    private static final long HOUR = 3_600_000;

    private final String prefix = UUID.randomUUID().toString();
    private final FakeClock clock = new FakeClock();
    private final String oldScript;
    private final Caller ann = Caller.of("account", "ann");
    private final List<QuotaEvent> events = new ArrayList<>();

    @AutoClose
    private final StatefulRedisConnection<byte[], byte[]> connection =
            RedisProcess.shared().connectBinary();

    @AutoClose
    private final RedisStore store = TestRedisStores.forgetful(TestRedisStores.onClock(
                    TestRedisStores.isolated(
                            RedisStore.builder(RedisProcess.shared().uri())),
                    clock))
            .keyPrefix(prefix)
            .connect();

    private final RateLimiter current = new RateLimiter(store, decision -> {}, events::add);
    private final RateLimiter old = new RateLimiter(operations -> CompletableFuture.completedFuture(
            operations.stream().map(this::onOldScript).toList()));

    RollingDeployTest() throws IOException {
        try (InputStream file = RollingDeployTest.class.getResourceAsStream("decide-0.1.0.lua")) {
            oldScript = new String(file.readAllBytes(), US_ASCII);
        }
    }

    @EachRate
    void bothCountTogetherAndTheOldOneRespectsDebt(Algorithm algorithm) {
        clock.set("2027-01-15T10:00:00Z");
        Policy requests = policy(Limit.builder("l", "60/h").algorithm(algorithm).refundable(true));
        Policy tokens = policy(Limit.builder("l", "60/h").algorithm(algorithm).unit("tokens"));
        Decision refunded = old.tryAcquire(requests, ann, 7);
        old.tryAcquire(requests, ann, 3);

        spend(tokens, 200);
        assertThat(old.tryAcquire(requests, ann).admitted()).isFalse();
        assertThat(used(tokens, ann)).isEqualTo(210);
        old.refund(refunded.usages());

        assertThat(used(tokens, ann)).isBetween(203L, 210L);
        Duration wait = current.tryAcquire(tokens, ann).retryAfter().orElseThrow();
        clock.advance(wait.toMillis() - 1);
        assertThat(old.tryAcquire(requests, ann).admitted()).isFalse();
        clock.advance(Duration.ofMinutes(7).toMillis());
        assertThat(old.tryAcquire(requests, ann).admitted()).isTrue();
    }

    /** The old one writes now and then, and often reads what the new one has joined, blanked or written in place. */
    @ParameterizedTest
    @ValueSource(ints = {700, 5_000, 1_000_000})
    void bothCountTogetherInABusyWindow(int size) {
        Policy policy = policy(Limit.builder("l", size + "/min"));
        for (int i = 1; i <= 1_500; i++) {
            clock.advance(100);
            Decision decision = (i % 170 == 0 ? old : current).tryAcquire(policy, ann);
            long used = decision.usage("l").used().orElseThrow();

            assertThat(decision.admitted()).isTrue();
            assertThat(used).isBetween(Math.min(i, 600L), Math.min(i, 600L + 75));
            if (i % 7 == 0) {
                assertThat(old.usage(policy, ann).usage("l").used()).hasValue(used);
            }
        }
    }

    @Test
    void theOldOneKeepsDebtPausesOverageAndMarksOfLimitsThatItDoesNotKnow() {
        Limit shared = Limit.builder("shared", "1000/s").burst(1000).build();
        Policy older = Policy.of("p", shared);
        Policy newer = Policy.of(
                        "p",
                        shared,
                        Limit.builder("l", "1/min").burst(5).unit("tokens").build(),
                        Limit.builder("month", "10/month")
                                .unit("tokens")
                                .overage(Allowance.ANY_OVERAGE)
                                .build())
                .withPauses();
        spend(newer, 1_000_000);
        current.pause(newer, ann, Duration.ofDays(2)).join();

        for (int hour = 0; hour < 24; hour++) {
            clock.advance(HOUR);
            assertThat(old.tryAcquire(older, ann).admitted()).isTrue();
        }

        RateLimiter restarted = new RateLimiter(store, decision -> {}, events::add);
        Decision decision = restarted.tryAcquire(newer, ann);
        assertThat(decision.usage("l").used()).hasValue(1_000_000 - 24 * 60);
        assertThat(decision.usage("month").overage()).hasValue(999_990);
        assertThat(decision.usage("shared").retryAfter()).hasValue(Duration.ofDays(1));
        assertThat(events).hasSize(1);
    }

    @Test
    void theOldOneCountsIntoAnAnchoredPeriodAcrossTheCalendarsRenewal() {
        Policy policy = policy(Limit.builder("l", "10/month"));
        Caller anchored = ann.withBillingAnchor(ZonedDateTime.parse("2026-11-10T00:00Z"));
        old.tryAcquire(policy, ann, 1);
        current.tryAcquire(policy, anchored, 2);
        old.tryAcquire(policy, ann, 3);

        clock.set("2027-02-05T00:00:00Z");
        assertThat(old.tryAcquire(policy, ann, 4).usage("l").resetAt()).hasValue(Instant.parse("2027-02-10T00:00:00Z"));

        assertThat(used(policy, anchored)).isEqualTo(10);
        clock.set("2027-02-10T00:00:00Z");
        assertThat(used(policy, anchored)).isZero();
    }

    @EachRate
    void theLargestFinalCostsAreNoDamageToTheOldOne(Algorithm algorithm) {
        Policy requests = policy(Limit.builder("l", "60/h").algorithm(algorithm));
        Policy tokens = policy(Limit.builder("l", "1100/h").algorithm(algorithm).unit("tokens"));
        List<Permit> permits = Stream.generate(
                        () -> current.tryAcquire(tokens, ann).permit())
                .limit(1_100)
                .toList();

        permits.forEach(permit -> permit.report("tokens", Long.MAX_VALUE));
        permits.stream().map(Permit::settle).toList().forEach(CompletableFuture::join);

        assertThat(old.tryAcquire(requests, ann).admitted()).isFalse();
    }

    @Test
    void aValueThatTheOldOneHasFilledPastItsOwnBoundOpens() {
        Policy policy = policy(Limit.builder("l", "10/month"));
        old.tryAcquire(policy, ann, 7);
        byte[] key = connection.sync().keys(prefix + "*").stream()
                .filter(it -> connection.sync().strlen(it) == 28)
                .findFirst()
                .orElseThrow();
        byte[] counter = connection.sync().get(key);
        for (int mark = 1; mark <= 1_400; mark++) {
            connection.sync().append(key, ByteBuffer.wrap(counter).putInt(mark).array());
        }

        assertThat(current.tryAcquire(policy, ann).usage("l").used()).hasValue(8);
        assertThat(used(policy, ann)).isEqualTo(8);
    }

    private void spend(Policy policy, long total) {
        try (Permit permit =
                current.tryAcquire(policy, ann, Map.of("tokens", 1L)).permit()) {
            permit.report("tokens", total);
        }
    }

    private long used(Policy policy, Caller caller) {
        return current.usage(policy, caller).usage("l").used().orElseThrow();
    }

    private static Policy policy(Limit.Builder limit) {
        return Policy.of("p", limit.build());
    }

    /** One operation in the input format of 0.1.0. */
    private Reading onOldScript(Operation operation) {
        Meter meter = operation.meter();
        ByteBuffer input = ByteBuffer.allocate(128).order(ByteOrder.LITTLE_ENDIAN);
        input.putDouble((double) clock.millis()).putShort((short) 1);
        input.put(OperationCodec.kind(meter.algorithm()))
                .putInt((int) meter.identity().low());
        put(input, meter.size(), meter.refill(), meter.period());
        if (meter.calendar() != null) {
            Periods.Bounds bounds = meter.calendar().around(clock.millis());
            put(input, bounds.previousStart(), bounds.start(), bounds.end(), bounds.nextEnd());
        }
        byte action = (byte) (operation.action() == Action.ENFORCE ? 1 : operation.action() == Action.PEEK ? 3 : 4);
        input.put(new byte[] {action, 1, 0, 1, 0, 1, 0});
        put(input, operation.amount());
        if (operation.receipt() != null) {
            put(input, operation.receipt().time(), operation.receipt().resetAt());
            input.putInt(0).putDouble(0);
        }
        byte[][] keys = {new Keys(prefix).name(operation.caller().within(meter.group()))};
        byte[] reply = connection
                .sync()
                .eval(oldScript, ScriptOutputType.VALUE, keys, Arrays.copyOf(input.array(), input.position()));

        ByteBuffer output = ByteBuffer.wrap(reply).order(ByteOrder.LITTLE_ENDIAN);
        long time = (long) output.getDouble();
        assertThat(output.get())
                .as("the status, which is 1 if a value was replaced as damaged")
                .isZero();
        return OperationCodec.readings(List.of(operation), output, time).get(0);
    }

    private static void put(ByteBuffer input, long... numbers) {
        Arrays.stream(numbers).forEach(number -> input.putDouble((double) number));
    }
}
