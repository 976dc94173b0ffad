package dev.ratelimit.spring.http;

import dev.ratelimit.spring.policy.LimitRule;
import dev.ratelimit.spring.policy.PolicyUse;
import dev.ratelimit.spring.policy.Source;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a decision may ask of a request that takes time to fetch.
 *
 * @param bodyFields the names that {@link RequestView#bodyValues} is asked for
 */
public record RequiredFacts(
        boolean principal,
        boolean caller,
        Set<String> bodyFields,
        Set<String> keyBeans,
        Set<String> costBeans,
        Set<String> exemptionBeans) {

    public static final RequiredFacts NONE = new RequiredFacts(false, false, Set.of(), Set.of(), Set.of(), Set.of());

    /** For all policies that match. */
    public static RequiredFacts of(List<Match> matches) {
        RequiredFacts facts = NONE;
        for (Match match : matches) {
            facts = match.charge() == Match.Charge.EXCLUDED ? facts : facts.and(match.facts());
        }
        return facts;
    }

    /** For a policy's keys and costs. */
    public static RequiredFacts of(PolicyUse use) {
        List<Source> sources = use.sources();
        Stream<Source> keys = Stream.concat(
                        use.policy().allLimits().stream().map(LimitRule::key), Stream.ofNullable(use.caller()))
                .flatMap(key -> key.parts().stream());
        return new RequiredFacts(
                sources.stream().anyMatch(Source::needsPrincipal),
                sources.contains(Source.CALLER),
                names(sources.stream(), Source.Type.PARAM),
                names(keys, Source.Type.BEAN),
                names(
                        use.units().values().stream().flatMap(unit -> Stream.ofNullable(unit.source())),
                        Source.Type.BEAN),
                Set.of());
    }

    /** Tells whether the body may be read, by the rules or by one of the application's beans. */
    public boolean mayReadBody() {
        return caller
                || !bodyFields.isEmpty()
                || !keyBeans.isEmpty()
                || !costBeans.isEmpty()
                || !exemptionBeans.isEmpty();
    }

    public RequiredFacts and(RequiredFacts other) {
        return equals(NONE)
                ? other
                : new RequiredFacts(
                        principal || other.principal,
                        caller || other.caller,
                        union(bodyFields, other.bodyFields),
                        union(keyBeans, other.keyBeans),
                        union(costBeans, other.costBeans),
                        union(exemptionBeans, other.exemptionBeans));
    }

    private static Set<String> names(Stream<Source> sources, Source.Type type) {
        return sources.filter(source -> source.type() == type)
                .map(Source::name)
                .collect(Collectors.toUnmodifiableSet());
    }

    private static Set<String> union(Set<String> one, Set<String> other) {
        return one.containsAll(other)
                ? one
                : Stream.concat(one.stream(), other.stream()).collect(Collectors.toUnmodifiableSet());
    }
}
