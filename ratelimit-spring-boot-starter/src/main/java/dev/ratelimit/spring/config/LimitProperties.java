package dev.ratelimit.spring.config;

import dev.ratelimit.Algorithm;
import dev.ratelimit.spring.web.WebLimit;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * An algorithm, its numbers, and what it counts by.
 *
 * @param rate A count per period, such as 120/min, 5/15m or 25000/day. Required.
 * @param burst A bucket's size. By default the rate's count.
 * @param algorithm How to count. By default a bucket if there is a burst, a quota if the rate is per month, and
 *     otherwise a sliding window.
 * @param zone The time zone of a quota's calendar. By default UTC.
 * @param key What to count by: caller, ip, global, header:NAME, path:VARIABLE, param:NAME, claim:NAME or bean:NAME. By
 *     default the caller; before authentication, the address.
 * @param methods HTTP methods, "read" or "write". By default all of the policy's.
 * @param plans Other numbers by plan: a rate, "unlimited", or a rate and a burst.
 * @param resource The budget's name in the headers. Limits with the same one are reported together. By default none.
 * @param report When the headers may describe this limit. By default always; for failed authentications, on refusal.
 * @param thresholds Percentages of a quota whose passing is published as an event. By default none.
 * @param refundOn Outcomes that give the charge back. By default the policy's.
 * @param shadow Whether the limit only counts and reports. By default as the policy.
 * @param response The texts of this limit's refusal. By default the policy's.
 */
public record LimitProperties(
        @Nullable String rate,
        @Nullable Long burst,
        @Nullable Algorithm algorithm,
        @Nullable ZoneId zone,
        @Nullable String key,
        @DefaultValue List<String> methods,
        @DefaultValue Map<String, Plan> plans,
        @Nullable String resource,
        WebLimit.@Nullable Report report,
        @DefaultValue List<String> thresholds,
        @Nullable List<String> refundOn,
        @Nullable Boolean shadow,
        @DefaultValue Texts response) {

    /**
     * A plan's numbers.
     *
     * @param rate A rate, or "unlimited". By default the limit's.
     * @param burst A bucket's size. By default the limit's, if it states one, and otherwise the rate's count.
     */
    public record Plan(@Nullable String rate, @Nullable Long burst) {}

    /**
     * The texts of a refusal.
     *
     * @param title A problem's title.
     * @param message The sentence for people. {wait} becomes the wait, such as "2 seconds".
     * @param code The error code for programs.
     * @param url A link to the documentation, which is a problem's type.
     */
    public record Texts(
            @Nullable String title,
            @Nullable String message,
            @Nullable String code,
            @Nullable String url) {}
}
