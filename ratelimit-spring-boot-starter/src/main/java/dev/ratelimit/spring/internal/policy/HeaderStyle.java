package dev.ratelimit.spring.internal.policy;

import java.util.List;

/** The families of limit headers. */
public enum HeaderStyle {
    /** {@code RateLimit-Limit}, {@code -Remaining}, {@code -Reset} in seconds from now, and {@code -Resource}. */
    RATELIMIT("RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset", "RateLimit-Resource"),
    /** {@code X-RateLimit-Limit}, {@code -Remaining}, {@code -Reset} in Unix seconds, and {@code -Resource}. */
    X_RATELIMIT("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "X-RateLimit-Resource"),
    /** The IETF draft's {@code RateLimit-Policy} and {@code RateLimit} fields. */
    IETF("RateLimit-Policy", "RateLimit"),
    /** No limit headers. */
    NONE;

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> names;

    HeaderStyle(String... names) {
        this.names = List.of(names);
    }

    /** The headers, in the order of this constant's description. */
    public List<String> names() {
        return names;
    }
}
