package dev.ratelimit.spring.web;

import dev.ratelimit.Policy;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** All policies in effect, indexed for matching. Immutable; a change of policies makes a new one. */
public final class Rulebook {

    final PolicyMatcher beforeAuthentication;
    final PolicyMatcher afterAuthentication;
    final Handlers handlers;
    final boolean hasRefunds;
    private final PolicyMatcher everything;
    private final Map<String, WebPolicy> policies = new LinkedHashMap<>();
    private final List<Route> routes;

    /** The policies include the inline ones of the routes. */
    public Rulebook(List<WebPolicy> policies, List<Route> routes, Handlers handlers) {
        policies.forEach(policy -> this.policies.put(policy.name(), policy));
        this.routes = routes;
        this.handlers = handlers;
        beforeAuthentication = new PolicyMatcher(policies, routes, WebPolicy::hasWorkBeforeAuthentication, handlers);
        afterAuthentication = new PolicyMatcher(
                policies, routes, policy -> policy.stage() == WebPolicy.Stage.AFTER_AUTHENTICATION, handlers);
        everything = new PolicyMatcher(policies, routes, policy -> true, handlers);
        hasRefunds = policies.stream()
                .flatMap(policy -> policy.limits().stream())
                .anyMatch(limit -> limit.limit().refundable());
    }

    public Collection<WebPolicy> policies() {
        return Collections.unmodifiableCollection(policies.values());
    }

    public Optional<WebPolicy> policy(String name) {
        return Optional.ofNullable(policies.get(Policy.normalizeName(name)));
    }

    public List<Route> routes() {
        return routes;
    }

    /** The policies of a documented operation, whose path may hold variables such as {@code {id}}. */
    public List<Match> describe(String path, String method, @Nullable Route route) {
        PathPattern any = PathPatternParser.defaultInstance.parse("/**");
        return everything.match(
                RequestPath.of(path), method, route == null ? null : new RouteTable.Fit(any, route.attachments()));
    }

    List<Match> match(HttpServletRequest request) {
        return everything.match(request);
    }
}
