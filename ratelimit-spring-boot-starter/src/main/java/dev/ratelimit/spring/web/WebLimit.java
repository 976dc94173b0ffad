package dev.ratelimit.spring.web;

import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import org.jspecify.annotations.Nullable;

/**
 * A limit, what it counts by, and how it shows.
 *
 * @param resource limits of one policy with the same resource are reported as one budget
 */
public record WebLimit(
        Policy policy,
        Limit limit,
        Key key,
        Methods methods,
        @Nullable String resource,
        Report report,
        RefundRule refundOn,
        Reply reply) {

    /** When the headers may describe a limit. */
    public enum Report {
        /** Whenever it has the fewest requests left. */
        ALWAYS,
        /** Only when it refuses. */
        ON_REFUSAL,
        /** Never. */
        NEVER
    }
}
