package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.Methods;
import dev.ratelimit.spring.internal.policy.Unit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/** Finds limits that no caller can use up, because another policy always refuses first. */
final class UnreachableLimits {

    private final HttpRules rules;

    /** How many routes have each policy by annotation. */
    private final Map<HttpPolicy, Long> routes;

    UnreachableLimits(HttpRules rules) {
        this.rules = rules;
        this.routes = rules.routes().stream()
                .flatMap(route -> route.attachments.stream()
                        .map(HttpPolicy.Attachment::policy)
                        .distinct())
                .collect(groupingBy(policy -> policy, counting()));
    }

    /** Returns a warning for each of the policy's limits that is overruled, for every method, on a pattern or a route. */
    Stream<String> find(HttpPolicy policy, PathPattern pattern, @Nullable Route route) {
        String path = PathSamples.of(pattern);
        Map<String, List<Match>> byMethod = new LinkedHashMap<>();
        Methods.KNOWN.stream()
                .filter(method -> route == null || route.accepts(method))
                .forEach(method -> byMethod.put(method, rules.describe(path, method, route)));
        // A policy that many routes share is meant to be more than any one of them allows.
        boolean shared = !policy.rule.inline()
                && routes.getOrDefault(policy, 0L) + policy.scope.paths().size() > 1;
        return policy.rule.limits().stream().flatMap(limit -> {
            List<Optional<LimitRule>> tighter = new ArrayList<>();
            byMethod.forEach((method, matches) -> matches.stream()
                    .filter(own -> own.policy().equals(policy)
                            && own.charge() == Match.Charge.COST
                            && own.enforcedLimits(method).contains(limit))
                    .forEach(own -> tighter.add(matches.stream()
                            .filter(other -> other.charge() == Match.Charge.COST
                                    && !other.policy().equals(policy)
                                    && !(shared && other.policy().rule.inline()))
                            .flatMap(other -> other.enforcedLimits(method).stream()
                                    .filter(rival ->
                                            other.policy().rule.limits().contains(rival)
                                                    && overrules(
                                                            rival,
                                                            other.use().unit(rival),
                                                            limit,
                                                            own.use().unit(limit),
                                                            method)))
                            .findFirst())));
            return tighter.isEmpty() || tighter.contains(Optional.empty())
                    ? Stream.empty()
                    : tighter.get(0).stream()
                            .map(rival ->
                                    "The limit %s of the policy '%s' can never be reached on %s, because %s of '%s' refuses first. If '%s' is meant as a default, set fallback: true on it"
                                            .formatted(
                                                    limit.limit(),
                                                    policy.rule.name(),
                                                    pattern,
                                                    rival.limit(),
                                                    rival.policy().name(),
                                                    rival.policy().name()));
        });
    }

    private static boolean overrules(LimitRule rival, Unit rivalUnit, LimitRule rule, Unit unit, String method) {
        Limit theirs = rival.limit();
        Limit ours = rule.limit();
        boolean slots = ours.algorithm() == Algorithm.CONCURRENCY;
        if (!(theirs.global() || rule.key().parts().containsAll(rival.key().parts()))
                || !theirs.plans().isEmpty()
                || theirs.refundable()
                || !theirs.unit().equals(ours.unit())
                || !unit.sources().isEmpty()
                || slots != (theirs.algorithm() == Algorithm.CONCURRENCY)) {
            return false;
        }
        return slots
                ? theirs.size() < ours.size()
                : mostWithin(theirs, period(ours)) / rivalUnit.fixedCost(method)
                        < (double) ours.rate().count() / unit.fixedCost(method);
    }

    /** What a steady caller gets through in a time. */
    private static double mostWithin(Limit limit, double millis) {
        double periods = millis / period(limit);
        return limit.algorithm().isBucket()
                ? limit.size() + periods * limit.rate().count()
                : Math.ceil(periods) * limit.rate().count();
    }

    private static double period(Limit limit) {
        return (double) limit.rate().period().orElse(Duration.ofDays(31)).toMillis();
    }
}
