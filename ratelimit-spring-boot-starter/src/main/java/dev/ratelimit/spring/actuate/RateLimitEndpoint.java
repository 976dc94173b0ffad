package dev.ratelimit.spring.actuate;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.config.Catalog;
import dev.ratelimit.spring.config.PolicyRegistry;
import dev.ratelimit.spring.http.CurrentRules;
import dev.ratelimit.spring.policy.LimitRule;
import dev.ratelimit.spring.policy.PolicyRule;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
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

    private final PolicyRegistry registry;
    private final CurrentRules rules;
    private final RateLimiter limiter;
    private final Store store;

    public RateLimitEndpoint(PolicyRegistry registry, CurrentRules rules, RateLimiter limiter, Store store) {
        this.registry = registry;
        this.rules = rules;
        this.limiter = limiter;
        this.store = store;
    }

    @ReadOperation
    public Map<String, Object> policies() {
        Catalog catalog = registry.catalog();
        Map<String, Object> policies = new LinkedHashMap<>();
        catalog.policies()
                .byName()
                .forEach((name, policy) -> policies.put(
                        name, Descriptions.of(policy, catalog, rules.get().routes())));
        return Descriptions.fields("store", store.status().state(), "policies", policies);
    }

    /** The path is a policy, a kind and an id. Boot 3 knows only Spring's old nullness annotation. */
    @ReadOperation
    @SuppressWarnings({"deprecation", "MultipleNullnessAnnotations"})
    public WebEndpointResponse<Object> usage(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path,
            @org.springframework.lang.Nullable @Nullable String plan) {
        return answer(path, (found, caller) -> {
            List<LimitRule> limits = CallerNames.limitsOf(found, caller);
            List<String> plans = found.allLimits().get(0).policy().plans();
            if (plan != null && !plans.contains(Policy.normalizeName(plan))) {
                throw new IllegalArgumentException("The policy's plans are " + plans);
            }
            Decision decision = limiter.tryAcquire(limits.stream()
                    .map(limit -> Claim.free(limit.policy(), limit.limit(), caller.withPlan(plan)))
                    .toList());
            Map<String, Object> usages = new LinkedHashMap<>();
            decision.usages().forEach(usage -> usages.put(usage.limit().name(), Descriptions.of(usage)));
            return new WebEndpointResponse<>(Descriptions.fields("policy", found.name(), "limits", usages));
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Object> reset(@Selector(match = Selector.Match.ALL_REMAINING) String[] path) {
        return answer(path, (found, caller) -> {
            found.allLimits().stream()
                    .map(LimitRule::policy)
                    .distinct()
                    .forEach(limits -> limiter.reset(limits, caller));
            return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT);
        });
    }

    private WebEndpointResponse<Object> answer(
            String[] path, BiFunction<PolicyRule, Caller, WebEndpointResponse<Object>> operation) {
        if (path.length < 3) {
            return error(WebEndpointResponse.STATUS_NOT_FOUND, "The path is <policy>/<kind>/<id>");
        }
        try {
            return registry.catalog()
                    .policies()
                    .find(path[0])
                    .map(found -> operation.apply(
                            found,
                            CallerNames.read(found, path[1], List.of(path).subList(2, path.length))))
                    .orElseGet(() -> error(WebEndpointResponse.STATUS_NOT_FOUND, "There is no such policy"));
        } catch (IllegalArgumentException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, e.getMessage());
        } catch (StoreException e) {
            return error(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, e.getMessage());
        }
    }

    private static WebEndpointResponse<Object> error(int status, @Nullable String reason) {
        return new WebEndpointResponse<>(Descriptions.fields("error", reason), status);
    }
}
