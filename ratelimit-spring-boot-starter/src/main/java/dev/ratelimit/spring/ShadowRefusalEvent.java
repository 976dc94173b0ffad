package dev.ratelimit.spring;

import dev.ratelimit.Usage;

/**
 * The application event for an admitted request that a shadow limit would have refused.
 *
 * @param usage that limit, and its caller
 */
public record ShadowRefusalEvent(Usage usage) {}
