package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import java.time.Duration;
import java.util.Optional;

/**
 * A limited method or an outgoing call was not admitted. If nothing handles it in a web request, the client gets the
 * same response as for a request that a filter refuses. With {@code response.body: exception}, such a request is handed
 * to the application's exception handlers as this exception too.
 */
public final class RateLimitExceededException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final transient Refusal refusal;

    /** Carries a refusal. It has no stack trace, which would be most of the cost of refusing a flood. */
    public RateLimitExceededException(Refusal refusal) {
        super(refusal.message(), null, true, false);
        this.refusal = refusal;
    }

    /** The status and the texts that the policy gives this refusal. */
    public Refusal refusal() {
        return refusal;
    }

    /** The whole decision. */
    public Decision decision() {
        return refusal.decision();
    }

    /** The wait after which the same call passes. Empty if no wait can help, or if the store is away. */
    public Optional<Duration> retryAfter() {
        return decision().retryAfter();
    }
}
