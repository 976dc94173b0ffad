package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import dev.ratelimit.Usage;

/**
 * The application event for a decision that was not admitted. Listeners run on the request's thread, for every request
 * of a flood too.
 *
 * @param decision the whole decision
 * @param refusedBy the limit with the longest wait, and its caller
 */
public record RefusalEvent(Decision decision, Usage refusedBy) {}
