package dev.ratelimit.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.Refusal;
import dev.ratelimit.spring.RefusalWriter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** The built-in bodies of a refusal. They are written by hand, since Boot 3 and 4 have different Jacksons. */
public enum Body implements RefusalWriter {
    /** RFC 9457 problem details. */
    PROBLEM,
    /** An {@code error} object with a type, a code, a message and a link. */
    ENVELOPE,
    /** An OAuth 2 error response. */
    OAUTH;

    /** The media type. */
    public String contentType() {
        return this == PROBLEM ? "application/problem+json" : "application/json";
    }

    @Override
    public void write(Refusal refusal, HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setContentType(contentType());
        response.getOutputStream().write(json(refusal).getBytes(UTF_8));
    }

    private String json(Refusal refusal) {
        boolean limited = refusal.status() == 429;
        return switch (this) {
            case PROBLEM ->
                "{\"type\":" + quote(requireNonNullElse(refusal.url(), "about:blank"))
                        + member("title", refusal.title())
                        + ",\"status\":" + refusal.status() + member("detail", refusal.message())
                        + member("code", refusal.code()) + "}";
            case ENVELOPE ->
                "{\"error\":{\"type\":" + quote(limited ? "rate_limit_error" : "api_error")
                        + member(
                                "code",
                                requireNonNullElse(refusal.code(), limited ? "rate_limited" : "service_unavailable"))
                        + member("message", refusal.message()) + member("doc_url", refusal.url()) + "}}";
            case OAUTH ->
                "{\"error\":" + quote(requireNonNullElse(refusal.code(), "temporarily_unavailable"))
                        + member("error_description", refusal.message()) + member("error_uri", refusal.url()) + "}";
        };
    }

    private static String member(String name, @Nullable String value) {
        return value == null ? "" : ",\"" + name + "\":" + quote(value);
    }

    private static String quote(String text) {
        StringBuilder json = new StringBuilder(text.length() + 2).append('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ') {
                json.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                json.append(c == '"' || c == '\\' ? "\\" : "").append(c);
            }
        }
        return json.append('"').toString();
    }
}
