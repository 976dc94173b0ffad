package dev.ratelimit.spring.internal.actuate;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.PolicyProperties;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.spring.internal.http.JsonMembers;
import dev.ratelimit.spring.internal.http.Route;
import dev.ratelimit.spring.internal.policy.BanRule;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the endpoint shows of policies, usage and overrides. */
final class Descriptions {

    private Descriptions() {}

    static Map<String, Object> of(PolicyRule policy, Catalog catalog, List<Route> routes) {
        PolicyProperties properties = catalog.propertiesOf(policy);
        Map<String, Object> limits = new LinkedHashMap<>();
        policy.allLimits().forEach(limit -> limits.put(limit.limit().name(), of(limit)));
        Policy core = policy.allLimits().get(0).policy();
        return fields(
                "stage", properties.stage(),
                "fallback", properties.fallback(),
                "paths", properties.paths(),
                "excludePaths", properties.excludePaths(),
                "freePaths", properties.freePaths(),
                "annotatedRoutes",
                        routes.stream()
                                .filter(route -> route.has(policy))
                                .map(Route::toString)
                                .toList(),
                "annotatedMethods",
                        catalog.uses().entrySet().stream()
                                .filter(uses -> !uses.getKey().handler()
                                        && uses.getValue().stream()
                                                .anyMatch(use -> use.policy().equals(policy)))
                                .map(uses -> uses.getKey().type().getName() + "."
                                        + uses.getKey().method().getName())
                                .toList(),
                "methods", policy.methods().toString(),
                "plans", core.plans(),
                "cost", requireNonNull(policy.units().get(Limit.REQUESTS)).fixedCost(null),
                "maxWaitMillis", policy.maxWait().toMillis(),
                "onOutage", core.onOutage(),
                "limits", limits,
                "ban", policy.ban() == null ? null : of(policy.ban()));
    }

    /** The name is null if this instance does not know it, and the policy if it is gone. */
    static Map<String, Object> of(OverrideEntry entry, Activity.@Nullable Name name, @Nullable PolicyRule policy) {
        Optional<Policy> limits = Stream.ofNullable(policy)
                .flatMap(rule -> rule.allLimits().stream())
                .filter(rule -> entry.limit().equals(Optional.of(rule.limit().name())))
                .map(LimitRule::policy)
                .findFirst()
                .or(() -> Optional.ofNullable(policy)
                        .map(rule -> rule.allLimits().get(0).policy()));
        return fields(
                "id", entry.id(),
                "type", entry.type(),
                "policy", entry.policy(),
                "caller", caller(entry.callerKind(), entry.callerDigest(), name),
                "limit", entry.limit().orElse(null),
                "allowance", entry.allowance().map(Object::toString).orElse(null),
                "extra", entry.extra() > 0 ? entry.extra() : null,
                "since", entry.since(),
                "until", entry.until().orElse(null),
                "note", entry.note().isEmpty() ? null : entry.note(),
                "by", entry.by(),
                "problem", limits.flatMap(entry::problemWith).orElse(null));
    }

    static Map<String, Object> caller(String kind, Digest digest, Activity.@Nullable Name name) {
        return fields(
                "kind",
                kind,
                "id",
                name == null ? null : name.id(),
                "masked",
                (name != null && name.masked()) ? true : null,
                "digest",
                digest.hex());
    }

    static Map<String, Object> of(Usage usage) {
        return fields(
                "plan", usage.plan().orElse(null),
                "rate", usage.rate().map(Rate::toString).orElse(usage.size().isPresent() ? null : "unlimited"),
                "size", boxed(usage.size()),
                "known", usage.known(),
                "used", boxed(usage.used()),
                "remaining", boxed(usage.remaining()),
                "overage", usage.overage().orElse(0) > 0 ? boxed(usage.overage()) : null,
                "resetAt", usage.resetAt().orElse(null),
                "overridden", usage.overridden() ? true : null,
                "extra", usage.extra() > 0 ? usage.extra() : null);
    }

    /** Pairs of a name and a value. Absent values are left out, constants are spelt as in YAML, and instants in ISO 8601. */
    static Map<String, Object> fields(@Nullable Object... pairs) {
        Map<String, Object> fields = JsonMembers.of(pairs);
        fields.replaceAll((name, value) -> value instanceof Enum<?> constant
                ? Policy.normalizeName(constant.name())
                : value instanceof Instant ? value.toString() : value);
        return fields;
    }

    private static Map<String, Object> of(LimitRule rule) {
        Limit limit = rule.limit();
        Map<String, String> plans = new LinkedHashMap<>();
        limit.plans().forEach((plan, allowance) -> plans.put(plan, allowance.toString()));
        return fields(
                "algorithm", limit.algorithm(),
                "allowance", limit.allowance().toString(),
                "unit", limit.unit(),
                "zone", limit.algorithm() == Algorithm.QUOTA ? limit.zone().getId() : null,
                "plans", plans,
                "key", rule.key().toString(),
                "methods", rule.methods().toString(),
                "refundOn", rule.refundOn().outcomes(),
                "shadow", limit.shadow());
    }

    private static Map<String, Object> of(BanRule ban) {
        return fields(
                "statuses", ban.statuses().stream().sorted().toList(),
                "after", ban.after().toString(),
                "durationSeconds", ban.duration().toSeconds(),
                "key", ban.key().toString(),
                "shadow", ban.shadow());
    }

    private static @Nullable Long boxed(OptionalLong number) {
        return number.isPresent() ? number.getAsLong() : null;
    }
}
