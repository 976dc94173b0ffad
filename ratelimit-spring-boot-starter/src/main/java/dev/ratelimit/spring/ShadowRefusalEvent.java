package dev.ratelimit.spring;

import dev.ratelimit.Usage;
import org.jspecify.annotations.Nullable;

/**
 * The application event for an admitted request that a shadow limit would have refused.
 *
 * @param usage that limit, and its caller
 * @param route as in a {@link RefusalEvent}
 */
public record ShadowRefusalEvent(Usage usage, @Nullable String route) {}
