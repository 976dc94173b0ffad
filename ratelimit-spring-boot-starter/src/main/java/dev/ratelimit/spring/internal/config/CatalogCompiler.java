package dev.ratelimit.spring.internal.config;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.ratelimit.Policy;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;

/**
 * Builds a catalog from properties, and adds annotated methods to one.
 *
 * @param quotasAllowed as for {@link PolicyCompiler}
 */
record CatalogCompiler(Environment environment, boolean enabled, boolean quotasAllowed, InstantSource clock) {

    Catalog compile(Map<String, PolicyProperties> written, ResponseProperties response, ExemptProperties exempt) {
        PolicyCompiler compiler = new PolicyCompiler(response, quotasAllowed);
        Map<String, PolicyRule> policies = new LinkedHashMap<>();
        Map<String, PolicyProperties> properties = new LinkedHashMap<>();
        written.forEach((name, policy) -> {
            policies.put(Policy.normalizeName(name), compiler.compile(name, policy, false));
            properties.put(Policy.normalizeName(name), policy);
        });
        return new Catalog(
                new PolicySet(policies, enabled, clock),
                Map.of(),
                properties,
                response,
                compiler.defaultResponse(),
                exempt);
    }

    /** Each method comes with its {@linkplain #inlineNames name}. */
    Catalog withMethods(Catalog base, Map<AnnotatedMethod, String> added) {
        Map<String, PolicyRule> policies = new LinkedHashMap<>(base.policies().byName());
        Map<String, PolicyRule> named = new LinkedHashMap<>(policies);
        named.values().removeIf(PolicyRule::inline);
        AnnotationCompiler compiler =
                new AnnotationCompiler(named, new PolicyCompiler(base.response(), quotasAllowed), environment);
        Map<AnnotatedMethod, List<PolicyUse>> uses = new LinkedHashMap<>(base.uses());
        added.forEach((method, name) -> {
            List<PolicyUse> attached = compiler.compile(method, named.containsKey(name) ? method.uniqueName() : name);
            attached.forEach(use -> policies.putIfAbsent(use.policy().name(), use.policy()));
            uses.put(method, attached);
        });
        return new Catalog(
                new PolicySet(policies, enabled, clock),
                uses,
                base.properties(),
                base.response(),
                base.defaultResponse(),
                base.exempt());
    }

    /** The names for the inline policies of methods that a catalog lacks: short ones, unless two would be the same. */
    static Map<AnnotatedMethod, String> inlineNames(Catalog catalog, List<AnnotatedMethod> more) {
        Map<String, Long> namesakes = Stream.concat(
                        catalog.uses().keySet().stream()
                                .filter(method -> catalog.usesOf(method).stream()
                                        .anyMatch(use -> use.policy().inline())),
                        more.stream()
                                .filter(method ->
                                        !AnnotationCompiler.inlineLimits(method).isEmpty()))
                .collect(groupingBy(AnnotatedMethod::shortName, counting()));
        Map<AnnotatedMethod, String> names = new LinkedHashMap<>();
        more.forEach(method -> names.put(
                method, namesakes.getOrDefault(method.shortName(), 0L) > 1 ? method.uniqueName() : method.shortName()));
        return names;
    }

    /** Code that spends from a policy passes one caller for all its limits, so a key such as a header would be ignored. */
    static void checkKeysHaveRequests(Catalog catalog, boolean servesRequests) {
        Set<String> attached = catalog.uses().values().stream()
                .flatMap(List::stream)
                .map(use -> use.policy().name())
                .collect(toSet());
        for (PolicyRule policy : catalog.policies().byName().values()) {
            PolicyProperties properties = catalog.propertiesOf(policy);
            if (!properties.paths().isEmpty()
                    || !properties.freePaths().isEmpty()
                    || (servesRequests && attached.contains(policy.name()))) {
                continue;
            }
            for (LimitRule limit : policy.allLimits()) {
                if (limit.key().parts().stream().anyMatch(Source::needsRequest)) {
                    throw ConfigLocation.ofPolicy(policy.name())
                            .mistake(
                                    ("the limit '%s' counts by %s, which needs a web request, but no path and no web handler leads one"
                                                    + " to this policy. Add paths, or remove the key and pass the caller from code")
                                            .formatted(limit.limit().name(), limit.key()));
                }
            }
        }
    }
}
