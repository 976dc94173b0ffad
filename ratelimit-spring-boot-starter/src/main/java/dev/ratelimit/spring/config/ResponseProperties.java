package dev.ratelimit.spring.config;

import dev.ratelimit.spring.web.HeaderStyle;
import org.jspecify.annotations.Nullable;

/**
 * How a response looks.
 *
 * @param headers The family of limit headers. By default ratelimit.
 * @param retryAfter Whether a refusal has a Retry-After header. By default true.
 * @param requestId Whether every response gets a unique X-Request-ID header. By default false.
 * @param body The body of a refusal. By default the application's RefusalWriter bean, or else problem.
 * @param title A problem's title. By default Too Many Requests.
 * @param message The sentence for people. {wait} becomes the wait, such as 2 seconds.
 * @param code The error code for programs. By default rate_limited in an envelope, and temporarily_unavailable for OAuth.
 * @param url A link to the documentation, which is a problem's type. By default none.
 */
public record ResponseProperties(
        @Nullable HeaderStyle headers,
        @Nullable Boolean retryAfter,
        @Nullable Boolean requestId,
        @Nullable BodyFormat body,
        @Nullable String title,
        @Nullable String message,
        @Nullable String code,
        @Nullable String url) {

    /** The bodies of a refusal. */
    public enum BodyFormat {
        /** RFC 9457 problem details. */
        PROBLEM,
        /** An "error" object with a type, a code, a message and a link. */
        ENVELOPE,
        /** An OAuth 2 error response. */
        OAUTH,
        /** What the application's RefusalWriter bean writes. */
        CUSTOM
    }
}
