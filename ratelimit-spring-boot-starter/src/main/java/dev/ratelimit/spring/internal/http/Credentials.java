package dev.ratelimit.spring.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.util.Base64;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Recognises credentials in a request. */
final class Credentials {

    private static final Pattern HEADER = Pattern.compile(
            "(?i)(?!x-forwarded-)(.*[-_])?(api[-_]?key|auth|authorization|token|password|cookie)([-_].*)?");

    private Credentials() {}

    static boolean areCarriedBy(RequestView request) {
        return request.headerNames().stream()
                .anyMatch(name -> name.length() < 64 && HEADER.matcher(name).matches());
    }

    /** The user name of HTTP Basic, read as leniently as Spring Security reads it. */
    static @Nullable String basicName(RequestView request) {
        String header = requireNonNullElse(request.header("Authorization"), "").trim();
        if (header.length() < 7 || !StringUtils.startsWithIgnoreCase(header, "Basic")) {
            return null;
        }
        try {
            String credentials =
                    new String(Base64.getDecoder().decode(header.substring(6).trim()), UTF_8);
            int colon = credentials.indexOf(':');
            return colon < 0 ? null : credentials.substring(0, colon);
        } catch (IllegalArgumentException notBase64) {
            return null;
        }
    }
}
