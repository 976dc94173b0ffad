package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import jakarta.servlet.http.HttpServletRequest;

/** Lets a handler read its caller's limits and usage. Inject it. Thread-safe. */
public interface RateLimits {

    /**
     * Reads where the request's caller stands with every limit of a policy, each by its own key. Spends nothing. On
     * Redis it blocks for a round trip; while Redis is away the usage is not {@linkplain dev.ratelimit.Usage#known known}.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    Decision usage(String policy, HttpServletRequest request);

    /** The request's costs, for a filter or a functional route. A controller declares a {@link Costs} parameter. */
    Costs costs(HttpServletRequest request);
}
