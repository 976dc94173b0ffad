package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

/** Puts the request id and the limit headers on a response, where browsers can see them, and keeps them there. */
final class ResponseHeaders {

    private static final String REQUEST_ID = "X-Request-ID";

    private ResponseHeaders() {}

    /** The client's own id is never echoed: it need not be unique, or harmless. */
    static void identify(
            Exchange exchange, List<Match> matches, HttpServletRequest request, HttpServletResponse response) {
        if (matches.stream().anyMatch(match -> match.policy().requestId())) {
            String id = response.getHeader(REQUEST_ID);
            exchange.requestId = id == null ? randomId() : id;
            set(REQUEST_ID, exchange.requestId, request, response);
        }
    }

    /** Describes all decisions so far, of which this is the latest. */
    static void describe(
            Exchange exchange, Decision decision, HttpServletRequest request, HttpServletResponse response) {
        if (exchange.latest != null) {
            // The earlier headers may describe another budget.
            exchange.lines.stream()
                    .flatMap(line -> line.limit().reply().headers().names().stream())
                    .forEach(name -> remove(name, response));
        }
        exchange.latest = decision;
        boolean crossOrigin = Cors.hasOrigin(request);
        LimitHeaders.write(
                exchange.lines,
                decision,
                crossOrigin ? (name, value) -> set(name, value, request, response) : response::setHeader);
    }

    /** Some containers drop headers on the way to an error page. */
    static void restore(HttpServletRequest request, HttpServletResponse response) {
        Exchange exchange = Exchange.find(request);
        if (exchange != null && exchange.requestId != null) {
            set(REQUEST_ID, exchange.requestId, request, response);
        }
        if (exchange != null && exchange.latest != null) {
            describe(exchange, exchange.latest, request, response);
        }
    }

    private static void set(String name, String value, HttpServletRequest request, HttpServletResponse response) {
        response.setHeader(name, value);
        Cors.expose(name, request, response);
    }

    /** Before Servlet 6.1 a header cannot be removed, only emptied. */
    private static void remove(String name, HttpServletResponse response) {
        response.setHeader(name, null);
        if (response.containsHeader(name)) {
            response.setHeader(name, "");
        }
    }

    /** A version 4 UUID. It needs to be unique, not secret, so it skips the lock in {@code SecureRandom}. */
    private static String randomId() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new UUID((random.nextLong() & ~0xF000L) | 0x4000L, (random.nextLong() >>> 2) | Long.MIN_VALUE)
                .toString();
    }
}
