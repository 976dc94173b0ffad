package dev.ratelimit.spring.internal.policy;

/** The bodies of a refusal. */
public enum BodyFormat {
    /** RFC 9457 problem details. */
    PROBLEM,
    /** An "error" object with a type, a code, a message and a link. */
    ENVELOPE,
    /** An OAuth 2 error response. */
    OAUTH,
    /** What the application's RefusalWriter bean writes. */
    CUSTOM,
    /** What the application's exception handlers make of a RateLimitExceededException. */
    EXCEPTION;

    /** The media type of the body that is written if the application writes none. */
    public String contentType() {
        return this == ENVELOPE || this == OAUTH ? "application/json" : "application/problem+json";
    }
}
