package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.memory.MemoryStore;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The last value that each bound allows, and the first that it does not. */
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

    private OverrideEntry set(OverrideChange change) {
        return limiter.overrides().set(change, "sue");
    }
}
