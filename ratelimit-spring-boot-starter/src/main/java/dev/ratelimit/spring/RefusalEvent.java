package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import dev.ratelimit.Usage;
import org.jspecify.annotations.Nullable;

/**
 * The application event for a decision that was not admitted. Listeners run on the request's thread, for every request
 * of a flood too.
 *
 * @param decision the whole decision
 * @param refusedBy the limit with the longest wait, and its caller
 * @param route the request's method and path template, such as {@code GET /orders/{id}}; null outside a web request
 */
public record RefusalEvent(
        Decision decision, Usage refusedBy, @Nullable String route) {}
