package dev.ratelimit.spring.internal.config;

import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.HeaderStyle;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How a response looks.
 *
 * @param headers The family of limit headers. By default ratelimit.
 * @param extraHeaders Headers of your own for every response, by name. A value may hold placeholders such as {remaining}.
 * @param refusalHeaders Headers of your own for a refusal, by name.
 * @param retryAfter Whether a refusal has a Retry-After header. By default true.
 * @param requestId Whether every response gets a unique X-Request-ID header. By default false.
 * @param status The status of a refusal. By default 429.
 * @param body The body of a refusal. By default the application's RefusalWriter bean, or else problem.
 * @param template The whole body of a refusal, with placeholders such as {message}.
 * @param contentType The template's content type. By default JSON, XML or plain text, by the way it begins.
 * @param title A problem's title. By default Too Many Requests.
 * @param message The sentence for people. {wait} becomes the wait, such as 2 seconds.
 * @param code The error code for programs. By default rate_limited in an envelope, and temporarily_unavailable for OAuth.
 * @param url A link to the documentation, which is a problem's type. By default none.
 */
public record ResponseProperties(
        @Nullable HeaderStyle headers,
        @DefaultValue Map<String, String> extraHeaders,
        @DefaultValue Map<String, String> refusalHeaders,
        @Nullable Boolean retryAfter,
        @Nullable Boolean requestId,
        @Nullable Integer status,
        @Nullable BodyFormat body,
        @Nullable String template,
        @Nullable String contentType,
        @Nullable String title,
        @Nullable String message,
        @Nullable String code,
        @Nullable String url) {

    static final ResponseProperties NONE = new ResponseProperties(
            null, Map.of(), Map.of(), null, null, null, null, null, null, null, null, null, null);
}
