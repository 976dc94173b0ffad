package dev.ratelimit.spring.internal.actuate;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tells which kinds of caller a policy can have, from its keys, the application's resolvers and its recent traffic. */
public final class CallerKinds {

    /** The longest list that a report has. A rare kind shows only far down. */
    static final int MOST_CALLERS = 100;

    private static final String IP = Source.Type.IP.kind();
    private static final String USER = "user";

    /** Who a caller is when the application does not say. A method that is called by nobody counts everyone together. */
    private static final List<String> BY_DEFAULT = List.of(USER, IP, Caller.EVERYONE.kind());

    private final PolicyRegistry registry;
    private final boolean hasResolver;

    public CallerKinds(PolicyRegistry registry, boolean hasResolver) {
        this.registry = registry;
        this.hasResolver = hasResolver;
    }

    /** The limits whose key has the form of this caller. */
    static List<LimitRule> limitsOf(PolicyRule policy, Caller caller) {
        return policy.allLimits().stream()
                .filter(limit -> fits(limit.key(), caller, true))
                .toList();
    }

    /** Tells whether a key has the form of this caller, or a ban of it would be heeded. */
    static boolean canName(PolicyRule policy, Caller caller) {
        return has(policy, caller, true);
    }

    /** Tells whether the configuration gives a reason to expect this kind. */
    boolean expects(PolicyRule policy, Caller caller) {
        return has(policy, caller, isOpen(policy));
    }

    /** Tells whether the application's code chooses the kinds, so that they cannot be listed. */
    boolean isOpen(PolicyRule policy) {
        Catalog catalog = registry.catalog();
        List<PolicyUse> uses = catalog.uses().values().stream()
                .flatMap(List::stream)
                .filter(use -> use.policy().equals(policy))
                .toList();
        boolean onlyFromCode =
                uses.isEmpty() && catalog.propertiesOf(policy).paths().isEmpty();
        return keys(policy)
                .anyMatch(key -> key.has(Source.Type.EXPRESSION)
                        || (key.has(Source.Type.CALLER)
                                && (hasResolver
                                        || onlyFromCode
                                        || uses.stream().anyMatch(use -> use.caller() != null))));
    }

    /** The kinds to offer a person, those with the most traffic first. */
    List<String> of(PolicyRule policy, List<String> counted) {
        String usual = counted.stream()
                .map(kind -> kind.split("\\+", 2)[0])
                .filter(kind -> !kind.equals(IP)
                        && keys(policy)
                                .noneMatch(
                                        key -> key.parts().get(0).type().kind().equals(kind)))
                .findFirst()
                .orElse(isOpen(policy) ? IP : USER);
        Stream<String> configured = keys(policy)
                .map(key -> key.parts().stream()
                        .map(part -> part.type() == Source.Type.CALLER
                                ? usual
                                : part.type().kind())
                        .collect(joining("+")));
        return Stream.of(counted.stream(), configured, Stream.of(IP))
                .flatMap(kinds -> kinds)
                .distinct()
                .toList();
    }

    /** The kinds that any instance has counted lately. */
    static List<String> counted(PolicyRule policy, Activity.Report report) {
        return Stream.ofNullable(report.policies().get(policy.name()))
                .flatMap(seen -> Stream.of(seen.busiest(), seen.mostRefused()))
                .flatMap(ranking -> ranking.callers().stream())
                .map(Activity.Ranked::kind)
                .distinct()
                .toList();
    }

    /** A ban also holds for any address, and for one part of a combined key. */
    private static boolean has(PolicyRule policy, Caller caller, boolean anyCaller) {
        return caller.kind().equals(IP)
                || keys(policy)
                        .anyMatch(key -> fits(key, caller, anyCaller)
                                || key.parts().stream()
                                        .anyMatch(part -> fits(new Key(List.of(part)), caller, anyCaller)));
    }

    private static Stream<Key> keys(PolicyRule policy) {
        return policy.keyed().stream().map(LimitRule::key);
    }

    private static boolean fits(Key key, Caller caller, boolean anyCaller) {
        List<Source> sources = key.parts();
        List<Caller> parts = caller.parts();
        if (sources.size() == 1 && sources.get(0).type() == Source.Type.EXPRESSION) {
            return true;
        }
        return sources.size() == parts.size()
                && IntStream.range(0, parts.size())
                        .allMatch(
                                i -> yields(sources.get(i).type(), parts.get(i).kind(), anyCaller));
    }

    /** An address stands in for a named key that is missing. */
    private static boolean yields(Source.Type type, String kind, boolean anyCaller) {
        return type == Source.Type.CALLER
                ? anyCaller || BY_DEFAULT.contains(kind)
                : kind.equals(type.kind()) || (type.isNamed() && kind.equals(IP));
    }
}
