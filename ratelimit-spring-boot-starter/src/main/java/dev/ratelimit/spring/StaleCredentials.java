package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.server.ServerWebExchange;

/**
 * Tells the limiter that credentials were once valid, so that their 401 is not a failed authentication. Only the
 * application knows that of an opaque token. A JWT with a good signature is recognised without this.
 */
public final class StaleCredentials {

    private static final String ATTRIBUTE = StaleCredentials.class.getName();

    private StaleCredentials() {}

    /** Marks the credentials of this thread's request as expired or revoked. Call it before rejecting them. */
    public static void mark() {
        RequestAttributes request = RequestContextHolder.getRequestAttributes();
        if (request != null) {
            request.setAttribute(ATTRIBUTE, true, RequestAttributes.SCOPE_REQUEST);
        }
    }

    /** The same on WebFlux, where no request belongs to a thread. */
    public static void mark(ServerWebExchange exchange) {
        exchange.getAttributes().put(ATTRIBUTE, true);
    }

    /**
     * Tells whether a request was marked.
     *
     * @hidden
     */
    public static boolean isMarked(HttpServletRequest request) {
        return request.getAttribute(ATTRIBUTE) != null;
    }

    /**
     * Tells whether an exchange was marked.
     *
     * @hidden
     */
    public static boolean isMarkedIn(ServerWebExchange exchange) {
        return exchange.getAttribute(ATTRIBUTE) != null;
    }
}
