package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Subject;
import java.security.Principal;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where a call comes from.
 *
 * @param request gives the web request as a policy sees it, or null if it is exempt; itself null outside a request
 * @param principal gives who is signed in, if anyone is
 */
record Origin(@Nullable Function<PolicyUse, @Nullable Subject> request, Supplier<@Nullable Principal> principal) {}
