package dev.ratelimit.spring.internal.client;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.method.LimitedCall;
import dev.ratelimit.spring.internal.method.PerCatalog;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import java.time.Duration;
import java.util.List;

/** A named policy as outgoing calls use it: they obey pauses, and wait unless it says otherwise. Thread-safe. */
final class ClientPolicy {

    /** For a policy with no {@code max-wait}. */
    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);

    /** The policy in one set of policies. */
    private record Current(PolicySet policies, PolicyUse use, List<LimitRule> limits) {}

    private final RateLimiter limiter;
    private final PerCatalog<Current> current;

    /** Throws {@link IllegalArgumentException} if there is no such policy. */
    ClientPolicy(RateLimiter limiter, PolicyRegistry registry, String name) {
        this.limiter = limiter;
        this.current = new PerCatalog<>(registry, catalog -> {
            PolicyRule rule = registry.rule(name);
            Duration wait = requireNonNullElse(catalog.propertiesOf(rule).maxWait(), DEFAULT_WAIT);
            return new Current(
                    catalog.policies(),
                    new PolicyUse(rule, rule.units(), wait, null),
                    rule.limits().stream().map(LimitRule::withPauses).toList());
        });
    }

    /** Throws {@link IllegalArgumentException} if the request's cost cannot be read. */
    OutgoingCall call(OutgoingRequest request) {
        Current policy = current.get();
        ClaimList claims = new ClaimList(limiter.overrides(), List.of());
        claims.spend(policy.use(), policy.limits(), request);
        claims.guard(policy.use(), policy.limits(), request, true);
        Policy pausable = policy.limits().get(0).policy();
        return new OutgoingCall(
                new LimitedCall(limiter, policy.policies(), claims),
                policy.policies().clock(),
                duration -> limiter.pause(pausable, request.caller(), duration));
    }
}
