package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Usage;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;

/**
 * One consistent set of policies. A change of policies makes a new one.
 *
 * @param byName the named ones as declared, and then the inline ones
 * @param enabled false if limiting is turned off
 * @param clock measures the time that work takes
 */
public record PolicySet(Map<String, PolicyRule> byName, boolean enabled, InstantSource clock) {

    public Optional<PolicyRule> find(String name) {
        return Optional.ofNullable(byName.get(Policy.normalizeName(name)));
    }

    /** The rule behind a usage, unless its policy was built in code or has been replaced by one that lacks the limit. */
    public Optional<LimitRule> ruleOf(Usage usage) {
        return find(usage.policy().name()).stream()
                .flatMap(policy -> policy.allLimits().stream())
                .filter(rule -> rule.limit().name().equals(usage.limit().name()))
                .findFirst();
    }

    boolean takesReportsOf(String unit) {
        String name = Policy.normalizeName(unit);
        return !name.equals(Limit.REQUESTS)
                && byName.values().stream().anyMatch(policy -> policy.units().containsKey(name));
    }
}
