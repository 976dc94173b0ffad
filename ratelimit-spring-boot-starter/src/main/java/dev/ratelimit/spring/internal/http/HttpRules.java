package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Policy;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Stage;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All policies in effect, indexed for matching. Immutable; a change of policies makes a new one. */
public final class HttpRules {

    final Catalog catalog;
    final Map<String, HttpPolicy> policies;
    final KeySpellings spellings;

    /** The policies that guard HTTP Basic, whatever the path. */
    final List<HttpPolicy> signInPolicies;
    /** The policies that {@linkplain HttpPolicy#bansEarly ban early}. */
    final List<HttpPolicy> earlyBanPolicies;

    private final Map<String, RouteTable> routes;
    private final Map<String, Object> beans;
    private final @Nullable Object writer;
    private final Exemptions exemptEverywhere;
    private final ActuatorPaths actuator;
    private final PolicyMatcher before;
    private final PolicyMatcher after;
    private final PolicyMatcher everything;
    private final boolean hasFallbacks;
    private final boolean hasBanRules;

    HttpRules(
            Catalog catalog,
            Map<String, HttpPolicy> policies,
            Map<String, RouteTable> routes,
            Map<String, Object> beans,
            @Nullable Object writer,
            Exemptions exemptEverywhere,
            ActuatorPaths actuator,
            WebStack stack) {
        this.catalog = catalog;
        this.policies = policies;
        this.routes = routes;
        this.beans = beans;
        this.writer = writer;
        this.exemptEverywhere = exemptEverywhere;
        this.actuator = actuator;
        Collection<HttpPolicy> all = policies.values();
        spellings = new KeySpellings(stack.conversions());
        signInPolicies = all.stream()
                .filter(policy -> policy.guardsSignIn && stack.security().checksBasic())
                .toList();
        earlyBanPolicies = all.stream().filter(policy -> policy.bansEarly).toList();
        hasBanRules = all.stream().anyMatch(policy -> policy.rule.ban() != null);
        before = new PolicyMatcher(all, policy -> policy.hasWorkAt(Stage.BEFORE_AUTHENTICATION));
        after = new PolicyMatcher(all, policy -> policy.hasWorkAt(Stage.AFTER_AUTHENTICATION));
        everything = new PolicyMatcher(all, policy -> true);
        hasFallbacks = all.stream().anyMatch(policy -> policy.fallback);
    }

    /** The policies that the filter of a stage has work for, in the order of their declaration. */
    public List<Match> match(Stage stage, RequestView request) {
        PolicyMatcher matcher = stage == Stage.BEFORE_AUTHENTICATION ? before : after;
        RouteTable table = routesOf(request);
        if (matcher.isEmpty() && !table.isAnnotatedAt(stage)) {
            return List.of();
        }
        List<Match> matches = match(matcher, request, table.isAnnotatedAt(stage) ? table.find(request, stage) : null);
        if (hasFallbacks && matches.stream().anyMatch(match -> match.policy().fallback)) {
            // A policy of the other stage may displace it.
            matches = match(request).stream()
                    .filter(match -> match.policy().hasWorkAt(stage))
                    .toList();
        }
        return stage == Stage.AFTER_AUTHENTICATION ? actuator.excludeEndpoint(request, matches) : matches;
    }

    /** The policies of both stages. */
    public List<Match> match(RequestView request) {
        RouteTable table = routesOf(request);
        RouteTable.Found found = table.find(request, Stage.AFTER_AUTHENTICATION);
        return match(everything, request, found != null ? found : table.find(request, Stage.BEFORE_AUTHENTICATION));
    }

    /** If so, the first filter must see each response's status. */
    public boolean hasBanRules() {
        return hasBanRules;
    }

    /** Tells whether the request tries a password that a sign-in policy must count, even if no path of it matches. */
    public boolean guardsBasicOf(RequestView request) {
        return !signInPolicies.isEmpty() && Credentials.basicName(request) != null;
    }

    /** The policies of a documented operation, whose path may hold variables such as {@code {id}}. */
    public List<Match> describe(String path, String method, @Nullable Route route) {
        return everything.match(
                RequestPath.of(path),
                method,
                route == null ? null : new RouteTable.Found(PathSamples.ANY, route.attachments),
                true);
    }

    public Optional<HttpPolicy> policy(String name) {
        return Optional.ofNullable(policies.get(Policy.normalizeName(name)));
    }

    public List<Route> routes() {
        return routes.values().stream().flatMap(table -> table.routes.stream()).toList();
    }

    /** A bean that a policy names. */
    public <T> T bean(String name, Class<T> type) {
        return type.cast(requireNonNull(beans.get(name)));
    }

    /** The application's writer of refusals, if it has one. */
    public <T> @Nullable T writer(Class<T> type) {
        return type.cast(writer);
    }

    /** Who writes a refusal's body, where it has no template. */
    public BodyFormat bodyOf(ResponseForm form) {
        return requireNonNullElse(
                form.body(), writer != null && form.template() == null ? BodyFormat.CUSTOM : BodyFormat.PROBLEM);
    }

    /** A bean that is made late may bring an inline policy, which has the application's exemptions. */
    Exemptions exemptionsOf(PolicyRule policy) {
        HttpPolicy known = policies.get(policy.name());
        return known == null ? exemptEverywhere : known.exemptions;
    }

    RouteTable routesOf(RequestView request) {
        String dispatcher = request.dispatcher();
        return dispatcher == null ? RouteTable.EMPTY : routes.getOrDefault(dispatcher, RouteTable.EMPTY);
    }

    private List<Match> match(PolicyMatcher matcher, RequestView request, RouteTable.@Nullable Found found) {
        List<Match> matches =
                matcher.match(request.path(), request.method(), found, WebStack.MAIN.equals(request.dispatcher()));
        if (!matches.isEmpty()) {
            actuator.excludeProbes(request, matches);
        }
        return matches;
    }
}
