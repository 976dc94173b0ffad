package dev.ratelimit.spring.internal.policy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Decision;
import dev.ratelimit.Outcome;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.Refusal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a limit answers: its headers, and the status, body and texts of its refusal.
 *
 * @param resource limits of one policy with the same resource are reported as one budget
 * @param body null if the application's writer decides, if it has one
 * @param template the whole body, in place of {@code body}
 */
public record ResponseForm(
        HeaderStyle headers,
        @Nullable String resource,
        Report report,
        List<Header> extraHeaders,
        Map<String, Template> refusalHeaders,
        boolean retryAfter,
        int status,
        @Nullable BodyFormat body,
        @Nullable Template template,
        @Nullable String title,
        @Nullable Template message,
        @Nullable String code,
        @Nullable String url) {

    private static final Template WITH_WAIT = Template.ofMessage("Too many requests. Retry after {wait}.");
    private static final Template WITHOUT_WAIT = Template.ofMessage("Too many requests.");
    private static final Template BANNED = Template.ofMessage("You are blocked until {wait:iso}. Retry after {wait}.");

    /**
     * A header of the application's own.
     *
     * @param own whether it is set on this limit. One from the policy describes the tightest of its reported limits
     */
    public record Header(String name, Template value, boolean own) {}

    public Refusal refusal(Decision decision, Usage refusedBy) {
        if (decision.outcome() == Outcome.UNAVAILABLE) {
            String text = "The service cannot check its rate limits at the moment.";
            return new Refusal(503, decision, refusedBy, "Service Unavailable", text, null, null);
        }
        String text = refusedBy.ban().isPresent() ? banMessage(decision, refusedBy) : limitMessage(decision, refusedBy);
        return new Refusal(
                status, decision, refusedBy, requireNonNullElse(title, "Too Many Requests"), text, code, url);
    }

    public Figures figures(Decision decision, Usage usage, @Nullable String text) {
        return new Figures(
                requireNonNullElse(resource, usage.limit().name()),
                usage,
                usage.remaining(),
                decision.retryAfter(),
                text);
    }

    /** The application's own message speaks of a limit, which would mislead. */
    private String banMessage(Decision decision, Usage refusedBy) {
        return decision.retryAfter().isEmpty()
                ? "You are blocked until further notice."
                : requireNonNull(BANNED.render(figures(decision, refusedBy, null)));
    }

    private String limitMessage(Decision decision, Usage refusedBy) {
        Template sentence = requireNonNullElse(message, retryAfter ? WITH_WAIT : WITHOUT_WAIT);
        return decision.retryAfter().isEmpty() && (message == null || sentence.uses(Placeholder.WAIT))
                ? "This request is more than the limit allows. Waiting will not help."
                : requireNonNull(sentence.render(figures(decision, refusedBy, null)));
    }
}
