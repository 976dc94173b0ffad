package dev.ratelimit.spring.actuate;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.config.Catalog;
import dev.ratelimit.spring.config.PolicyProperties;
import dev.ratelimit.spring.http.RefusalResponse;
import dev.ratelimit.spring.http.Route;
import dev.ratelimit.spring.policy.LimitRule;
import dev.ratelimit.spring.policy.PolicyRule;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** What the endpoint shows of policies and usage. */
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
                "limits", limits);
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
                "resetAt", usage.resetAt().map(Instant::toString).orElse(null));
    }

    /** Pairs of a name and a value. Absent values are left out, and constants are spelt as in YAML. */
    static Map<String, Object> fields(@Nullable Object... pairs) {
        Map<String, Object> fields = RefusalResponse.members(pairs);
        fields.replaceAll(
                (name, value) -> value instanceof Enum<?> constant ? Policy.normalizeName(constant.name()) : value);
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

    private static @Nullable Long boxed(OptionalLong number) {
        return number.isPresent() ? number.getAsLong() : null;
    }
}
