package dev.ratelimit.spring.web;

import dev.ratelimit.spring.CostResolver;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/**
 * How many requests one counts as.
 *
 * @param fixed also stands in for a resolver that fails
 */
public record Cost(long fixed, @Nullable CostResolver resolver) {

    public Cost {
        if (fixed < 1) {
            throw new IllegalArgumentException(
                    "a cost must be at least 1, not " + fixed + ". For no cost, use free-paths");
        }
    }

    long of(HttpServletRequest request) {
        if (resolver == null) {
            return fixed;
        }
        Long cost = UserCode.call(resolver, bean -> bean.resolve(request));
        if (cost != null && cost < 1) {
            UserCode.warnOnce(resolver, "returned a cost below 1, so the fixed cost applies");
        }
        return cost == null || cost < 1 ? fixed : cost;
    }
}
