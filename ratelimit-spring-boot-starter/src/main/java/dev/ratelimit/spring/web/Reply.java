package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Decision;
import dev.ratelimit.Outcome;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.Refusal;
import dev.ratelimit.spring.RefusalWriter;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a limit answers: its headers, and the body and texts of its refusal.
 *
 * @param message may hold {@code {wait}}
 */
public record Reply(
        HeaderStyle headers,
        boolean retryAfter,
        RefusalWriter writer,
        @Nullable String title,
        @Nullable String message,
        @Nullable String code,
        @Nullable String url) {

    private static final String WAIT = "{wait}";

    Refusal refusal(Decision decision, Usage refusedBy) {
        if (decision.outcome() == Outcome.UNAVAILABLE) {
            String text = "The service cannot check its rate limits at the moment.";
            return new Refusal(503, decision, refusedBy, "Service Unavailable", text, null, null);
        }
        String text =
                requireNonNullElse(message, "Too many requests." + (retryAfter ? " Retry after " + WAIT + "." : ""));
        Optional<Duration> wait = decision.retryAfter();
        if (wait.isPresent()) {
            long seconds = Budget.seconds(wait.get());
            text = text.replace(WAIT, seconds + (seconds == 1 ? " second" : " seconds"));
        } else if (message == null || message.contains(WAIT)) {
            text = "This request is more than the limit allows. Waiting will not help.";
        }
        return new Refusal(429, decision, refusedBy, requireNonNullElse(title, "Too Many Requests"), text, code, url);
    }
}
