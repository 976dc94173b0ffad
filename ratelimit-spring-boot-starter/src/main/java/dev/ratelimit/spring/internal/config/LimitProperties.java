package dev.ratelimit.spring.internal.config;

import dev.ratelimit.Algorithm;
import dev.ratelimit.spring.internal.policy.OnMissingKey;
import dev.ratelimit.spring.internal.policy.Report;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * An algorithm, its numbers, and what it counts by.
 *
 * @param rate A count per period, such as 120/min, 5/15m or 25000/day. Required, unless the limit is concurrent.
 * @param burst A bucket's size. By default the rate's count.
 * @param algorithm How to count. By default a bucket if there is a burst, a quota if the rate is per month, and
 *     otherwise a sliding window.
 * @param zone The time zone of a quota's calendar. By default UTC.
 * @param key What to count by: caller, ip, global, route, header:NAME, path:VARIABLE, param:NAME, query:NAME, claim:NAME
 *     or bean:NAME, or a list of them. By default the caller; before authentication, the address.
 * @param onMissingKey What happens to a request that lacks the key. By default as the policy.
 * @param concurrent How many requests may run at once, in place of a rate.
 * @param lease How long the slots of an instance that has died stay taken. By default 30s.
 * @param unit What the rate counts: requests, milliseconds, response-bytes, or one of the policy's units.
 * @param overage What a quota admits past its end: "allow", or a number. By default nothing.
 * @param methods HTTP methods, "read" or "write". By default all of the policy's.
 * @param plans Other numbers by plan: a rate, a number of slots, "unlimited", or several settings.
 * @param resource The budget's name in the headers. Limits with the same one are reported together. By default none.
 * @param report When the headers may describe this limit. By default always; for failed authentications, on refusal.
 * @param thresholds Percentages of a quota whose passing is published as an event. By default none.
 * @param refundOn Outcomes that give the charge back. By default the policy's.
 * @param shadow Whether the limit only counts and reports. By default as the policy.
 * @param response This limit's headers and refusal. By default the policy's.
 */
public record LimitProperties(
        @Nullable String rate,
        @Nullable Long burst,
        @Nullable Algorithm algorithm,
        @Nullable ZoneId zone,
        @DefaultValue List<String> key,
        @Nullable OnMissingKey onMissingKey,
        @Nullable Long concurrent,
        @Nullable Duration lease,
        @Nullable String unit,
        @Nullable String overage,
        @DefaultValue List<String> methods,
        @DefaultValue Map<String, Plan> plans,
        @Nullable String resource,
        @Nullable Report report,
        @DefaultValue List<String> thresholds,
        @Nullable List<String> refundOn,
        @Nullable Boolean shadow,
        @DefaultValue ResponseProperties response) {

    /**
     * A plan's numbers.
     *
     * @param rate A rate, or "unlimited". By default the limit's.
     * @param burst A bucket's size. By default the limit's, if it states one, and otherwise the rate's count.
     * @param concurrent How many requests may run at once, or "unlimited".
     * @param overage What a quota admits past its end: "allow", "deny", or a number. By default the limit's.
     */
    public record Plan(
            @Nullable String rate,
            @Nullable Long burst,
            @Nullable String concurrent,
            @Nullable String overage) {}

    /** An inline limit's. */
    static LimitProperties of(
            @Nullable String rate,
            @Nullable Long burst,
            @Nullable Algorithm algorithm,
            @Nullable Long concurrent,
            String unit,
            String key,
            boolean shadow) {
        List<String> none = List.of();
        return new LimitProperties(
                rate,
                burst,
                algorithm,
                null,
                key.isBlank() ? none : List.of(key),
                null,
                concurrent,
                null,
                unit,
                null,
                none,
                Map.of(),
                null,
                null,
                none,
                null,
                shadow,
                ResponseProperties.NONE);
    }
}
