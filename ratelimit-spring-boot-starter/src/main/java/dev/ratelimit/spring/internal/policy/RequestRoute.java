package dev.ratelimit.spring.internal.policy;

import org.jspecify.annotations.Nullable;

/** A method and a path template. No client can make up a new one. */
public record RequestRoute(String method, String template) {
    /** Made-up methods count as one. */
    public RequestRoute {
        method = method.equals("HEAD") ? "GET" : Methods.KNOWN.contains(method) ? method : "*";
    }

    /** The route that Spring has chosen, by the pattern that it left in an attribute; or null. */
    public static @Nullable RequestRoute chosen(String method, @Nullable Object pattern) {
        return pattern == null ? null : new RequestRoute(method, pattern.toString());
    }

    @Override
    public String toString() {
        return method + " " + template;
    }
}
