package dev.ratelimit.spring.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.http.ResponseCookie;

/**
 * Keeps other sites from acting through an operator's browser, whatever the application's CORS and CSRF settings are. It
 * relies only on what a page cannot forge: the browser's own headers, and a cookie that no other site can read.
 */
final class CrossSiteGuard {

    private static final String COOKIE = "ratelimit-console";
    private static final String HEADER = "X-Ratelimit-Console";

    private CrossSiteGuard() {}

    /** Refuses a request that a browser sent for a page of another origin. */
    static void check(Exchange exchange) {
        if (!isSameOrigin(exchange)) {
            throw new EndpointException(403, "A page on another site may not do this. Use the console");
        }
    }

    /** The headers that the console must send with a change. */
    static Map<String, Object> proofs(Exchange exchange) {
        check(exchange);
        Map<String, Object> headers = new LinkedHashMap<>();
        if (exchange.header("Sec-Fetch-Site") == null) {
            headers.put(HEADER, secret(exchange));
        }
        Object token = exchange.csrfToken();
        if (token != null) {
            // By name, since Spring Security is optional, and has one type for each web stack.
            BeanWrapper csrf = new BeanWrapperImpl(token);
            headers.put(
                    String.valueOf(csrf.getPropertyValue("headerName")),
                    String.valueOf(csrf.getPropertyValue("token")));
        }
        return headers;
    }

    private static boolean isSameOrigin(Exchange exchange) {
        String site = exchange.header("Sec-Fetch-Site");
        if (site != null) {
            return site.equals("same-origin") || site.equals("none");
        }
        // Over plain HTTP a browser sends only Origin, and a proxy may have replaced Host. Then the cookie decides.
        String origin = exchange.header("Origin");
        String cookie = exchange.cookie(COOKIE);
        String proof = exchange.header(HEADER);
        return origin == null
                || origin.replaceFirst("^https?://", "").equalsIgnoreCase(exchange.header("Host"))
                || (cookie != null
                        && proof != null
                        && MessageDigest.isEqual(cookie.getBytes(UTF_8), proof.getBytes(UTF_8)));
    }

    private static String secret(Exchange exchange) {
        String secret = exchange.cookie(COOKIE);
        if (secret == null || !secret.matches("[0-9a-f-]{36}")) {
            secret = UUID.randomUUID().toString();
            // With no path, it is for the endpoint as the browser sees it, which is right behind any proxy.
            exchange.addCookie(ResponseCookie.from(COOKIE, secret)
                    .httpOnly(true)
                    .sameSite("Strict")
                    .build());
        }
        return secret;
    }
}
