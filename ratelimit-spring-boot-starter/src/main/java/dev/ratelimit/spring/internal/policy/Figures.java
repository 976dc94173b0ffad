package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Usage;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * What a template can say of one limit, or of several that are reported as one.
 *
 * @param retryAfter the whole decision's wait
 * @param message a refusal's sentence
 */
public record Figures(
        String name,
        Usage usage,
        OptionalLong remaining,
        Optional<Duration> retryAfter,
        @Nullable String message) {

    /** Seconds in a response are whole and rounded up. */
    public static long seconds(Duration duration) {
        return duration.toSeconds() + (duration.toNanosPart() > 0 ? 1 : 0);
    }

    /** The Unix second at which a time after the decision ends, by the store's clock if that is known. */
    public long epochSecondAfter(Duration time) {

        return seconds(time.plusMillis(usage.decidedAt().toEpochMilli()));
    }
}
