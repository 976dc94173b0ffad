package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Outcome;
import dev.ratelimit.spring.Refusal;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.json.JsonWriter;

/** The built-in bodies, in each format. */
final class RefusalBodies {

    private RefusalBodies() {}

    static String of(BodyFormat format, InvalidRequestException invalid) {
        return switch (format) {
            case ENVELOPE ->
                json(
                        "error",
                        JsonMembers.of(
                                "type",
                                "invalid_request_error",
                                "code",
                                "invalid_request",
                                "message",
                                invalid.getMessage()));
            case OAUTH -> json("error", "invalid_request", "error_description", invalid.getMessage());
            default ->
                json(
                        "type",
                        "about:blank",
                        "title",
                        invalid.status() == 413 ? "Content Too Large" : "Bad Request",
                        "status",
                        invalid.status(),
                        "detail",
                        invalid.getMessage());
        };
    }

    static String of(BodyFormat format, Refusal refusal) {
        boolean unavailable = refusal.decision().outcome() == Outcome.UNAVAILABLE;
        return switch (format) {
            case ENVELOPE ->
                json(
                        "error",
                        JsonMembers.of(
                                "type", unavailable ? "api_error" : "rate_limit_error",
                                "code",
                                        requireNonNullElse(
                                                refusal.code(), unavailable ? "service_unavailable" : "rate_limited"),
                                "message", refusal.message(),
                                "doc_url", refusal.url()));
            case OAUTH ->
                json(
                        "error",
                        requireNonNullElse(refusal.code(), "temporarily_unavailable"),
                        "error_description",
                        refusal.message(),
                        "error_uri",
                        refusal.url());
            case PROBLEM, CUSTOM, EXCEPTION ->
                json(
                        "type",
                        requireNonNullElse(refusal.url(), "about:blank"),
                        "title",
                        refusal.title(),
                        "status",
                        refusal.status(),
                        "detail",
                        refusal.message(),
                        "code",
                        refusal.code());
        };
    }

    private static String json(@Nullable Object... pairs) {
        return JsonWriter.standard().writeToString(JsonMembers.of(pairs));
    }
}
