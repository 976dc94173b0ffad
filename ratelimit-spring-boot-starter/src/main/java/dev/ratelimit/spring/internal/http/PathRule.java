package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.Methods;
import java.util.List;
import java.util.function.Function;
import org.springframework.web.util.pattern.PathPattern;

/** One of a policy's paths, such as {@code /api/**} or {@code POST /orders}. */
record PathRule(Methods methods, PathPattern pattern) {

    static PathRule parse(String text, Function<String, PathPattern> parser) {
        String[] parts = text.strip().split("\\s+", 2);
        boolean hasMethods = parts.length == 2 && !parts[0].contains("/");
        String path = hasMethods ? parts[1] : text.strip();
        // A comma ends an item of a list, so "GET,POST /a" arrives as "GET" and "POST /a".
        if (path.isEmpty() || path.matches("(?s).*(\\s/|://).*") || Methods.KNOWN.contains(path)) {
            throw new IllegalArgumentException("'" + text
                    + "' is not a path pattern. Write one such as /api/**, POST /orders or PUT|PATCH /orders/*");
        }
        Methods methods = hasMethods ? Methods.parse(List.of(parts[0].split("\\|", -1))) : Methods.ALL;
        try {
            return new PathRule(methods, parser.apply(path));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("'" + path + "' is not a Spring path pattern: " + e.getMessage(), e);
        }
    }

    static boolean anyMatches(List<PathRule> rules, String method, List<RequestPath.Form> reading) {
        for (PathRule rule : rules) {
            if (rule.methods.contains(method) && RequestPath.matching(rule.pattern, reading) != null) {
                return true;
            }
        }
        return false;
    }

    /** Tells whether every request of the other is one of this. It errs towards no. */
    boolean covers(PathRule other) {
        String own = pattern.getPatternString();
        String theirs = other.pattern.getPatternString();
        return methods.containsAll(other.methods)
                && (own.equals(theirs)
                        || (own.endsWith("/**") && (theirs + "/").startsWith(own.substring(0, own.length() - 2))));
    }
}
