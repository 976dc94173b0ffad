package dev.ratelimit;

import java.time.Duration;

/**
 * When {@linkplain Overrides#countOffence offences} start a ban.
 *
 * @param after the offence that makes this many within the period starts it
 * @param duration how long it lasts: from 1 s to ten years
 * @param shadow whether it is only reported
 */
public record BanTrigger(Policy policy, Rate after, Duration duration, boolean shadow) {
    public BanTrigger {
        if (after.count() < 1 || after.period().isEmpty()) {
            throw new IllegalArgumentException(
                    "'after' needs a count of at least 1 and a period of fixed length, such as 100/10m, not " + after);
        }
        OverrideChange.checkDuration(duration);
    }
}
