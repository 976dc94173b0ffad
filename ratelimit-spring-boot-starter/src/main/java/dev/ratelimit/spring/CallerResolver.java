package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/**
 * Says who a request counts against, and on which plan. Declare any number as beans: they are asked in their order,
 * after authentication, and only for requests that a limit counts by caller.
 *
 * <p>If none answers, the caller is the principal, of the kind {@code user}; or else the client address, of the kind
 * {@code ip} and on the plan {@code anonymous}. A resolver that throws is logged and passed over.
 */
@FunctionalInterface
public interface CallerResolver {

    /** Returns the caller, or null to leave the request to the next resolver. Called concurrently. */
    @Nullable
    Caller resolve(HttpServletRequest request);
}
