package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.memory.MemoryStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The edges of overrides: the last value that each bound allows, and what is told of them. */
class OverrideBoundsTest {

    private static final Caller ANN = Caller.of("account", "ann");
    private static final Policy API = Policy.of("api", Limit.of("l", "5/month"));

    private final FakeClock clock = new FakeClock();
    private final RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));

    @ParameterizedTest
    @CsvSource({"PT1S, PT0.999S", "P3660D, P3660DT0.001S"})
    void aDuration(Duration allowed, Duration refused) {
        OverrideChange ban = OverrideChange.ban(API, ANN);

        assertThat(set(ban.lasting(allowed)).until())
                .hasValue(Instant.ofEpochMilli(clock.millis()).plus(allowed));
        assertThatIllegalArgumentException().isThrownBy(() -> ban.lasting(refused));
        assertThatIllegalArgumentException().isThrownBy(() -> new BanTrigger(API, Rate.parse("1/s"), refused, false));
    }

    @ParameterizedTest
    @CsvSource({"1, 0", "1000000000000, 1000000000001"})
    void aTopUp(long allowed, long refused) {
        assertThat(set(OverrideChange.extra(API, ANN, "l", allowed)).extra()).isEqualTo(allowed);
        assertThatIllegalArgumentException().isThrownBy(() -> OverrideChange.extra(API, ANN, "l", refused));
    }

    @Test
    void aNote() {
        OverrideChange ban = OverrideChange.ban(API, ANN);

        assertThat(set(ban.note("n".repeat(500))).note()).hasSize(500);
        assertThatIllegalArgumentException().isThrownBy(() -> ban.note("n".repeat(501)));
    }

    @Test
    void aTopUpLastsThroughTheLongestMonth() {
        clock.set("2027-01-01T00:00:00Z");
        set(OverrideChange.extra(API, ANN, "l", 10));

        clock.set("2027-01-31T23:59:59.999Z");
        assertThat(limiter.usage(API, ANN).usage("l").size()).hasValue(15);
        clock.advance(1);
        assertThat(limiter.usage(API, ANN).usage("l").size()).hasValue(5);
    }

    @Test
    void overageAsLargeAsTheQuotaDoublesIt() {
        set(OverrideChange.numbers(API, ANN, "l", Allowance.of("5/month").withOverage(5)));

        assertThat(limiter.tryAcquire(API, ANN, 10).usage("l").overage()).hasValue(5);
        assertThat(limiter.tryAcquire(API, ANN).admitted()).isFalse();
    }

    @Test
    void theSmallestAndTheLargestNumbersAreStoredAsGiven() {
        Policy policy = Policy.of(
                "p",
                Limit.concurrent("slots", 1).build(),
                Limit.builder("bucket", "1/s").burst(5).build(),
                Limit.of("quota", "1/month"));
        Map<String, List<Allowance>> byLimit = Map.of(
                "slots", List.of(Allowance.concurrent(0), Allowance.concurrent(100_000)),
                "bucket", List.of(Allowance.burst(0), Allowance.of("2/s").withBurst(0)),
                "quota",
                        List.of(
                                Allowance.of("2/month").withOverage(0),
                                Allowance.of("2/month").withOverage(Rate.MAX_COUNT)));

        byLimit.forEach((limit, all) -> all.forEach(numbers -> assertThat(
                        set(OverrideChange.numbers(policy, ANN, limit, numbers)).allowance())
                .hasValue(numbers)));
        assertThatIllegalArgumentException().isThrownBy(() -> Allowance.concurrent(100_001));
    }

    @Test
    void aBanIsTheResetAndOutranksALongerWait() {
        Policy other = Policy.of("other", Limit.of("l", "0/min"));
        set(OverrideChange.ban(API, ANN).lasting(Duration.ofHours(1)));

        Usage refusedBy = limiter.tryAcquire(
                        List.of(Claim.of(other, other.limit("l"), ANN, 1), Claim.of(API, API.limit("l"), ANN, 1)))
                .refusedBy()
                .orElseThrow();

        assertThat(refusedBy.resetAfter()).hasValue(Duration.ofHours(1));
        assertThat(refusedBy.resetAt()).hasValue(refusedBy.decidedAt().plusSeconds(3_600));
    }

    @Test
    void oneChangeIsLoggedWithAHashForItsCallerAndManyAsTheirNumber() {
        clock.set("2027-01-15T10:00:00Z");
        try (LogCapture log = new LogCapture()) {
            set(OverrideChange.numbers(API, ANN, "l", Allowance.of("9/month").withOverage(3))
                    .note("for ann"));
            set(OverrideChange.extra(API, ANN, "l", 7));
            limiter.overrides().remove(set(OverrideChange.ban(API, ANN)), "tom");
            limiter.overrides()
                    .setAll(List.of(OverrideChange.ban(API, ANN), OverrideChange.ban(API, Caller.EVERYONE)), "sue");

            assertThat(log.lines())
                    .map(line -> line.replaceFirst("#\\p{XDigit}{8}", "#"))
                    .containsExactly(
                            "INFO 'sue' set api.l: 9 per month, then 3 of overage for account#",
                            "INFO 'sue' set api.l: 7 extra for account# until 2027-02-01T00:00:00Z",
                            "INFO 'sue' set ban on api for account#",
                            "INFO 'tom' removed ban on api for account#",
                            "INFO 'sue' set 2 overrides and bans");
        }
    }

    private OverrideEntry set(OverrideChange change) {
        return limiter.overrides().set(change, "sue");
    }
}
