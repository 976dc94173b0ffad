package dev.ratelimit.spring.actuate;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.web.Key;
import dev.ratelimit.spring.web.Route;
import dev.ratelimit.spring.web.Rulebook;
import dev.ratelimit.spring.web.WebLimit;
import dev.ratelimit.spring.web.WebPolicy;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.time.Instant;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/**
 * Shows the policies in effect and a caller's usage, and resets it. Like {@code shutdown}, it does not exist until its
 * access is set, so exposing all endpoints does not expose it.
 */
@Endpoint(id = "ratelimit", defaultAccess = Access.NONE)
public final class RateLimitEndpoint {

    private final Supplier<Rulebook> rulebook;
    private final RateLimiter limiter;
    private final Store store;

    public RateLimitEndpoint(Supplier<Rulebook> rulebook, RateLimiter limiter, Store store) {
        this.rulebook = rulebook;
        this.limiter = limiter;
        this.store = store;
    }

    @ReadOperation
    public Map<String, Object> policies() {
        Rulebook current = rulebook.get();
        Map<String, Object> policies = new LinkedHashMap<>();
        current.policies().forEach(policy -> policies.put(policy.name(), describe(policy, current.routes())));
        return fields("store", store.status().state(), "policies", policies);
    }

    /** The path is a policy, a kind and an id. Boot 3 knows only Spring's old nullness annotation. */
    @ReadOperation
    @SuppressWarnings({"deprecation", "MultipleNullnessAnnotations"})
    public WebEndpointResponse<Object> usage(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path,
            @org.springframework.lang.Nullable @Nullable String plan) {
        return answer(path, (found, caller) -> {
            List<WebLimit> limits = found.allLimits().stream()
                    .filter(limit -> limit.key().yields(caller.kind()))
                    .toList();
            List<String> plans = found.allLimits().get(0).policy().plans();
            if (plan != null && !plans.contains(Policy.normalizeName(plan))) {
                throw new IllegalArgumentException("The policy's plans are " + plans);
            }
            Decision decision = limiter.tryAcquire(limits.stream()
                    .map(limit -> Claim.free(limit.policy(), limit.limit(), caller.withPlan(plan)))
                    .toList());
            Map<String, Object> usages = new LinkedHashMap<>();
            decision.usages().forEach(usage -> usages.put(usage.limit().name(), describe(usage)));
            return new WebEndpointResponse<>(fields("policy", found.name(), "limits", usages));
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Object> reset(@Selector(match = Selector.Match.ALL_REMAINING) String[] path) {
        return answer(path, (found, caller) -> {
            found.allLimits().stream()
                    .map(WebLimit::policy)
                    .distinct()
                    .forEach(limits -> limiter.reset(limits, caller));
            return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT);
        });
    }

    private WebEndpointResponse<Object> answer(
            String[] path, BiFunction<WebPolicy, Caller, WebEndpointResponse<Object>> operation) {
        if (path.length < 3) {
            return error(WebEndpointResponse.STATUS_NOT_FOUND, "The path is <policy>/<kind>/<id>");
        }
        try {
            return rulebook.get()
                    .policy(path[0])
                    .map(found -> operation.apply(found, caller(found, path)))
                    .orElseGet(() -> error(WebEndpointResponse.STATUS_NOT_FOUND, "There is no such policy"));
        } catch (IllegalArgumentException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, e.getMessage());
        } catch (StoreException e) {
            return error(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, e.getMessage());
        }
    }

    private static Caller caller(WebPolicy policy, String[] path) {
        Caller caller = Key.callerNamed(path[1], id(path));
        if (policy.allLimits().stream().noneMatch(limit -> limit.key().yields(caller.kind()))) {
            throw new IllegalArgumentException("No limit of the policy counts by that kind. The keys are "
                    + policy.allLimits().stream().map(WebLimit::key).distinct().toList());
        }
        return caller;
    }

    private static WebEndpointResponse<Object> error(int status, @Nullable String reason) {
        return new WebEndpointResponse<>(fields("error", reason), status);
    }

    /** An id may hold slashes, so it takes the rest of the path. */
    private static String id(String[] path) {
        return Arrays.stream(path).skip(2).collect(joining("/"));
    }

    private static Map<String, Object> describe(WebPolicy policy, List<Route> routes) {
        Map<String, Object> limits = new LinkedHashMap<>();
        policy.allLimits().forEach(limit -> limits.put(limit.limit().name(), describe(limit)));
        Policy core = policy.allLimits().get(0).policy();
        return fields(
                "stage", policy.stage(),
                "paths", texts(policy.scope().paths()),
                "excludePaths", texts(policy.scope().excluded()),
                "freePaths", texts(policy.scope().free()),
                "annotatedRoutes",
                        routes.stream()
                                .filter(route -> route.attachments().stream()
                                        .anyMatch(it -> it.policy().name().equals(policy.name())))
                                .map(route -> (String.join(",", new TreeSet<>(route.methods())) + " " + route.pattern())
                                        .strip())
                                .toList(),
                "methods", policy.scope().methods().toString(),
                "plans", core.plans(),
                "cost", policy.cost().fixed(),
                "onOutage", core.onOutage(),
                "limits", limits);
    }

    private static Map<String, Object> describe(WebLimit web) {
        Limit limit = web.limit();
        Map<String, String> plans = new LinkedHashMap<>();
        limit.plans().forEach((plan, allowance) -> plans.put(plan, allowance.toString()));
        return fields(
                "algorithm", limit.algorithm(),
                "allowance", limit.allowance().toString(),
                "zone", limit.algorithm() == Algorithm.QUOTA ? limit.zone().getId() : null,
                "plans", plans,
                "key", web.key().toString(),
                "methods", web.methods().toString(),
                "refundOn", web.refundOn().outcomes(),
                "shadow", limit.shadow());
    }

    private static Map<String, Object> describe(Usage usage) {
        return fields(
                "plan", usage.plan().orElse(null),
                "rate", usage.rate().map(Rate::toString).orElse("unlimited"),
                "size", boxed(usage.size()),
                "known", usage.known(),
                "used", boxed(usage.used()),
                "remaining", boxed(usage.remaining()),
                "resetAt", usage.resetAt().map(Instant::toString).orElse(null));
    }

    private static @Nullable Long boxed(OptionalLong number) {
        return number.isPresent() ? number.getAsLong() : null;
    }

    private static List<String> texts(List<?> values) {
        return values.stream().map(Object::toString).toList();
    }

    /** Pairs of a name and a value. Absent values are left out, and constants are spelt as in YAML. */
    private static Map<String, Object> fields(@Nullable Object... pairs) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            Object value = pairs[i + 1];
            if (value != null) {
                fields.put(
                        String.valueOf(pairs[i]),
                        value instanceof Enum<?> constant ? Policy.normalizeName(constant.name()) : value);
            }
        }
        return fields;
    }
}
