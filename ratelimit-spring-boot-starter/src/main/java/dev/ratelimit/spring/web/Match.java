package dev.ratelimit.spring.web;

import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/**
 * A policy that applies to a request, and the pattern by which it does.
 *
 * @param rank the policy's place among all, which orders limits as they were declared
 */
public record Match(WebPolicy policy, Charge charge, Cost cost, int rank, PathPattern pattern, RequestPath.Form path) {

    /** What the request pays. */
    public enum Charge {
        /** Its cost. */
        COST,
        /** Nothing, but it gets the headers. */
        FREE,
        /** Nothing, and it gets only a request id. */
        EXCLUDED
    }

    @Nullable
    String variable(String name) {
        PathPattern.PathMatchInfo info = pattern.matchAndExtract(path.container());
        return info == null ? null : info.getUriVariables().get(name);
    }
}
