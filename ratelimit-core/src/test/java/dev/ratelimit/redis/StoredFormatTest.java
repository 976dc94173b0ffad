package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.BanTrigger;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.Policy;
import dev.ratelimit.QuotaEvent;
import dev.ratelimit.Rate;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Fuzz;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Redis holds: a release's values must open in every later one, and anything else must do no harm. */
class StoredFormatTest {

    private static final Policy POLICY = Policy.of(
            "api",
            Limit.builder("bucket", "7/min").burst(20).build(),
            Limit.builder("window", "30/h").algorithm(Algorithm.FIXED_WINDOW).build(),
            Limit.builder("monthly", "10/month").threshold(50).build(),
            Limit.of("sliding", "40/min"));
    private static final Caller ACME = Caller.of("account", "acme");

    private static final Caller ANCHORED = ACME.withBillingAnchor(ZonedDateTime.parse("2026-12-10T00:00Z"));
    private static final Policy ADDED = Policy.of(
                    "added",
                    Limit.concurrent("slots", 9).lease(Duration.ofHours(1)).build(),
                    Limit.builder("tokens", "1/h").burst(9).unit("tokens").build(),
                    Limit.builder("monthly", "1/month").overage(99).build())
            .withPauses();

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    @AutoClose
    private final StatefulRedisConnection<byte[], byte[]> connection = redis.connectBinary();

    private final RedisCommands<byte[], byte[]> raw = connection.sync();
    private final FakeClock clock = new FakeClock();
    private final List<QuotaEvent> events = new CopyOnWriteArrayList<>();

    @AutoClose
    private final RedisStore store = TestRedisStores.forgetful(
                    TestRedisStores.onClock(RedisStore.builder(redis.uri()).timeout(Duration.ofSeconds(10)), clock))
            .connect();

    private final RateLimiter limiter = new RateLimiter(store, decision -> {}, events::add);

    @BeforeEach
    void removeTheProbesKeys() {
        raw.flushall();
    }

    @Test
    void format1Opens() throws IOException {
        fixture("format-1.txt")
                .forEach((key, value) ->
                        raw.set(key.getBytes(US_ASCII), HexFormat.of().parseHex(value)));
        clock.advance(10_000);

        Decision decision = limiter.tryAcquire(POLICY, ACME);

        assertThat(decision.usages())
                .extracting(usage -> usage.used().orElseThrow())
                .containsExactly(5L, 6L, 6L, 6L);
        assertThat(decision.usages())
                .extracting(usage -> usage.resetAt().orElseThrow().toString())
                .containsExactly(
                        "2027-01-15T10:00:58.679Z",
                        "2027-01-15T11:00:07.250Z",
                        "2027-02-01T00:00:00Z",
                        "2027-01-15T10:01:07.250Z");
        assertThat(decision.passedThresholds()).isEmpty();
    }

    @Test
    void format1IsWhatIsWritten() throws IOException {
        limiter.tryAcquire(POLICY, ACME, 2);
        clock.advance(1_500);
        limiter.tryAcquire(POLICY, ACME, 3);

        assertThat(stored()).isEqualTo(fixture("format-1.txt"));
    }

    @Test
    void overridesAndBansOpen() throws IOException {
        // In one step, since the store is watching.
        raw.mset(fixture("format-1-overrides.txt").entrySet().stream()
                .collect(Collectors.toMap(
                        key -> key.getKey().getBytes(US_ASCII),
                        key -> HexFormat.of().parseHex(key.getValue()))));
        clock.advance(10_000);

        RateLimiter later = new RateLimiter(store);

        assertThat(later.usage(POLICY, ACME).usages())
                .extracting(usage -> usage.size().orElseThrow())
                .containsExactly(50L, 30L, 15L, 40L);
        assertThat(later.overrides().of("api", ACME))
                .extracting(entry -> entry.type() + " " + entry.by() + " " + entry.note() + " "
                        + entry.until().orElse(null))
                .containsExactlyInAnyOrder(
                        "NUMBERS ann launch week 2027-01-22T10:00:07.250Z",
                        "EXTRA billing  2027-02-01T00:00:00Z",
                        "BAN bob  null",
                        "BAN_BY_RULE rule Reached 2 per minute 2027-01-15T11:00:07.250Z");
        later.overrides().removeAll("api", ACME, OverrideEntry::isBan, "bob");
        later.overrides()
                .countOffence(
                        new BanTrigger(POLICY, Rate.parse("2/min"), Duration.ofHours(1), false),
                        Caller.of("ip", "203.0.113.7"))
                .join();
        assertThat(later.tryAcquire(POLICY, Caller.of("ip", "203.0.113.7")).admitted())
                .isFalse();
        assertThat(later.tryAcquire(POLICY, ACME).admitted()).isTrue();
    }

    @Test
    void theAdditionsToFormat1Open() throws Exception {
        fixture("format-1-additions.txt")
                .forEach((key, value) ->
                        raw.set(key.getBytes(US_ASCII), HexFormat.of().parseHex(value)));
        clock.advance(10_000);

        Decision decision = limiter.acquire(ADDED, ANCHORED, Duration.ofNanos(1));

        assertThat(decision.usages())
                .extracting(usage -> usage.used().orElseThrow())
                .containsExactly(1L, 21L, 2L);
        // The pause; the debt, with a waiter before this request; the pause.
        assertThat(decision.usages())
                .extracting(usage ->
                        usage.retryAfter().orElseThrow().plusSeconds(10).toHours())
                .containsExactly(1L, 14L, 1L);
        assertThat(decision.usage("monthly").resetAt()).hasValue(Instant.parse("2027-02-10T00:00:00Z"));
        assertThat(events).isEmpty();
    }

    @Test
    void aLogStaysSmallAndEndedCountersAreDropped() {
        Policy busy = Policy.of("busy", Limit.of("l", "25000/min"));
        for (int i = 0; i < 3000; i++) {
            clock.advance(25);
            limiter.tryAcquire(busy, ACME, 10);
        }
        assertThat(stored().values()).singleElement().asString().hasSizeLessThan(2 * (16 + 11 * 250));
        raw.flushall();

        for (int i = 0; i < 10; i++) {
            clock.advance(3_000);
            limiter.tryAcquire(
                    Policy.of("renamed", Limit.builder("l" + i, "1/s").burst(1).build()), ACME);
        }
        assertThat(stored().values()).singleElement().asString().hasSize(2 * 28);
    }

    @ParameterizedTest
    @ValueSource(strings = {"text", "empty", "list", "huge"})
    void aForeignValueIsReplacedAndItsCallerIsStillLimited(String kind) {
        limiter.tryAcquire(POLICY, ACME);
        for (byte[] key : raw.keys("*")) {
            raw.del(key);
            switch (kind) {
                case "list" -> raw.lpush(key, key);
                case "text" -> raw.set(key, "exactly twenty-eight letters".getBytes(US_ASCII));
                default -> raw.set(key, new byte[kind.equals("huge") ? 5_000_001 : 0]);
            }
        }

        List<Decision> decisions =
                Race.run(8, 60, i -> limiter.tryAcquire(POLICY, i % 2 == 0 ? ACME : Caller.of("k", "other")));

        assertThat(decisions)
                .allMatch(decision -> decision.usage("monthly").known())
                .filteredOn(Decision::admitted)
                .hasSize(20);
        assertThat(raw.keys("*")).allMatch(key -> raw.pttl(key) > 0 && raw.strlen(key) < 200);
    }

    @Test
    void theLogTellsOfAValueThatWasReplaced() {
        limiter.tryAcquire(POLICY, ACME);
        raw.keys("*").forEach(key -> raw.set(key, "foreign".getBytes(US_ASCII)));

        try (LogCapture log = new LogCapture()) {
            limiter.tryAcquire(POLICY, ACME);

            await().until(() -> log.lines().stream().anyMatch(line -> line.contains("foreign or damaged value")));
        }
    }

    @Test
    void noDamageMakesTheScriptFailOrGivesMoreThanAFreshStart() throws IOException {
        Map<String, String> good = fixture("format-1.txt");
        clock.advance(10_000);

        Fuzz.run(400, random -> {
            good.forEach((key, value) ->
                    raw.set(key.getBytes(US_ASCII), damaged(HexFormat.of().parseHex(value), random)));
            for (Limit limit : POLICY.limits()) {
                long size =
                        limiter.usage(POLICY, ACME).usage(limit.name()).size().orElseThrow();
                List<Decision> decisions = Stream.generate(
                                () -> limiter.tryAcquire(List.of(Claim.of(POLICY, limit, ACME, size / 2))))
                        .limit(4)
                        .toList();
                assertThat(decisions)
                        .allMatch(it -> it.usages().get(0).known())
                        .filteredOn(Decision::admitted)
                        .hasSizeLessThanOrEqualTo(2);
                assertThat(decisions.get(3).retryAfter().orElseThrow()).isPositive();
            }
        });
    }

    @Test
    void noDamageToSlotsQueuesDebtOrPausesMakesTheScriptFail() throws IOException {
        Map<String, String> good = fixture("format-1-additions.txt");

        Fuzz.run(300, random -> {
            good.forEach((key, value) ->
                    raw.set(key.getBytes(US_ASCII), damaged(HexFormat.of().parseHex(value), random)));
            Decision decision =
                    limiter.acquireAsync(ADDED, ANCHORED, Duration.ofNanos(1)).join();
            decision.permit().close();

            assertThat(decision.usages()).allMatch(Usage::known);
        });
    }

    private static byte[] damaged(byte[] value, Random random) {
        byte[] damaged = random.nextInt(8) == 0 ? Arrays.copyOf(value, random.nextInt(2 * value.length)) : value;
        for (int changes = random.nextInt(5); changes > 0 && damaged.length > 0; changes--) {
            int at = random.nextInt(damaged.length);
            damaged[at] = (byte) (random.nextBoolean() ? random.nextInt() : damaged[at] ^ (1 << random.nextInt(8)));
        }
        return damaged;
    }

    private Map<String, String> stored() {
        return raw.keys("*").stream()
                .collect(toMap(
                        key -> new String(key, US_ASCII), key -> HexFormat.of().formatHex(raw.get(key))));
    }

    private static Map<String, String> fixture(String name) throws IOException {
        try (InputStream file = StoredFormatTest.class.getResourceAsStream(name)) {
            return new String(file.readAllBytes(), US_ASCII)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .map(line -> line.split(" ", 2))
                    .collect(toMap(pair -> pair[0], pair -> pair[1].replace(" ", "")));
        }
    }
}
