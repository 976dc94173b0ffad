package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import dev.ratelimit.Usage;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link RefusalWriter} has to say.
 *
 * @param status 429 or the configured one; or 503 if the store is away and the policy says so
 * @param decision the whole decision
 * @param refusedBy the limit with the longest wait
 * @param title the configured or default title
 * @param message the configured or default message, with the wait filled in
 * @param code the configured error code
 * @param url the configured link to the documentation
 */
public record Refusal(
        int status,
        Decision decision,
        Usage refusedBy,
        String title,
        String message,
        @Nullable String code,
        @Nullable String url) {}
