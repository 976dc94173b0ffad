package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Usage;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import java.util.List;
import java.util.Map;

/**
 * One consistent configuration: the policies, and the methods that annotations attach them to. Immutable.
 *
 * @param properties those of the named policies, by name
 */
public record Catalog(
        PolicySet policies,
        Map<AnnotatedMethod, List<PolicyUse>> uses,
        Map<String, PolicyProperties> properties,
        ResponseProperties response,
        ResponseForm defaultResponse,
        ExemptProperties exempt) {

    private static final int NAMES_LISTED = 50;

    /** None for a method that has no annotation. */
    public List<PolicyUse> usesOf(AnnotatedMethod method) {
        return uses.getOrDefault(method, List.of());
    }

    /** An inline policy has the default of every setting. */
    public PolicyProperties propertiesOf(PolicyRule policy) {
        return requireNonNullElse(properties.get(policy.name()), PolicyProperties.of(Map.of(), Map.of()));
    }

    /** The named policies, for a message. There may be thousands. */
    String listNames() {
        List<String> first = properties.keySet().stream().limit(NAMES_LISTED).toList();
        return first + (properties.size() > first.size() ? " and " + (properties.size() - first.size()) + " more" : "");
    }

    /** How to answer for a usage, also one of a policy that was built in code. */
    public ResponseForm responseFor(Usage usage) {
        return policies.ruleOf(usage).map(rule -> rule.responseTo(usage)).orElse(defaultResponse);
    }
}
