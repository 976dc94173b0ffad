package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreStatus;
import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;

/**
 * Shows the policies in effect. {@link ServletEndpoint} and {@link ReactiveEndpoint} add the paths below it. Like {@code
 * shutdown}, it does not exist until its access is set, so exposing all endpoints does not expose it.
 */
@Endpoint(id = "ratelimit", defaultAccess = Access.NONE)
public final class RateLimitEndpoint {

    static final EndpointId ID = EndpointId.of("ratelimit");

    private final PolicyRegistry registry;
    private final CurrentRules rules;
    private final Store store;

    public RateLimitEndpoint(PolicyRegistry registry, CurrentRules rules, Store store) {
        this.registry = registry;
        this.rules = rules;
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
        StoreStatus status = store.status();
        return Descriptions.fields(
                "store",
                status.state(),
                "storeDetail",
                status.detail().isEmpty() ? null : status.detail(),
                "enabled",
                catalog.policies().enabled(),
                "policies",
                policies);
    }
}
