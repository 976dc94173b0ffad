package dev.ratelimit.spring.internal.config;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Policy;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.SharedPolicies;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import java.time.InstantSource;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.env.Environment;

/**
 * Holds the policies, and swaps in a new set only after all of it has been checked. Thread-safe.
 *
 * <p>A published set stands in for the deployed one, and a replaced set for either until the next change of them.
 */
public final class PolicyRegistry implements Policies, SmartInitializingSingleton {

    private static final Log LOG = LogFactory.getLog(PolicyRegistry.class);

    /**
     * Where the policies in effect come from.
     *
     * @param version of the published set in effect, or 0
     * @param problem why the latest version that was published is not
     */
    public record State(
            SharedPolicies.Source source,
            long version,
            @Nullable String problem) {}

    private record Published(long version, Map<String, PolicyProperties> policies) {}

    private final Environment environment;
    private final boolean enabled;
    private final boolean quotasAllowed;
    private final InstantSource clock;
    private final ObjectProvider<WebSide> web;
    private final List<Consumer<Set<String>>> checks = new CopyOnWriteArrayList<>();

    /** Every annotated method, and the name that its inline policy has unless a named one takes it. */
    private Map<AnnotatedMethod, String> methods = Map.of();

    private volatile Catalog catalog;
    private volatile State state = new State(SharedPolicies.Source.DEPLOYED, 0, null);
    private Map<String, PolicyProperties> deployed;
    private @Nullable Published published;
    private Runnable changed = () -> {};
    private boolean started;

    public PolicyRegistry(
            RateLimitProperties properties,
            Environment environment,
            boolean quotasAllowed,
            InstantSource clock,
            ObjectProvider<WebSide> web) {
        this.environment = environment;
        this.enabled = properties.enabled();
        this.quotasAllowed = quotasAllowed;
        this.clock = clock;
        this.web = web;
        this.deployed = properties.policies();
        this.catalog = compile(properties.policies(), properties.response(), properties.exempt());
    }

    public Catalog catalog() {
        return catalog;
    }

    @Override
    public Policy get(String name) {
        return rule(name).limits().get(0).policy();
    }

    /**
     * Finds a named policy that has limits. With limiting turned off there is one of every name.
     *
     * @throws IllegalArgumentException if there is none
     */
    public PolicyRule rule(String name) {
        Catalog current = catalog;
        PolicyRule policy = current.policies()
                .find(name)
                .filter(found -> !found.inline() && !found.limits().isEmpty())
                .orElse(null);
        if (policy == null && !enabled) {
            LimitProperties any = LimitProperties.of("1/s", null, null, null, "", "", false);
            return new PolicyCompiler(ResponseProperties.NONE, true)
                    .compile(name, PolicyProperties.of(Map.of("unlimited", any), Map.of()), false);
        }
        if (policy == null) {
            throw new IllegalArgumentException(
                    "No rate-limit policy with limits is named '" + name + "'. There are " + current.listNames());
        }
        return policy;
    }

    @Override
    public synchronized void replace(String yaml) {
        swap(compile(PropertyReader.readPolicies(PolicyYaml.flatten(yaml))));
        setState(new State(SharedPolicies.Source.REPLACED, 0, state.problem()));
    }

    @Override
    public synchronized void reload() {
        RateLimitProperties properties = PropertyReader.read(environment);
        Catalog next = compile(properties.policies(), properties.response(), properties.exempt());
        if (published == null) {
            swap(next);
        } else {
            check(next);
            swap(compile(published.policies(), properties.response(), properties.exempt()));
            LOG.warn(
                    "Version " + published.version()
                            + " of the published rate-limit policies stays in effect. Those of the environment wait for a return to the deployed configuration");
        }
        deployed = properties.policies();
        setState(stateOf(published, state.problem()));
    }

    /**
     * Checks the flat properties of a set as if it were to take effect.
     *
     * @throws RateLimitConfigurationException if it is not valid
     */
    public synchronized void check(Map<String, String> settings) {
        check(compile(PropertyReader.readPolicies(settings)));
    }

    /**
     * Takes a published set into effect.
     *
     * @throws RateLimitConfigurationException if it is not valid, in which case the old one stays
     */
    public synchronized void usePublished(long version, Map<String, String> settings) {
        use(new Published(version, PropertyReader.readPolicies(settings)));
    }

    /** As {@link #usePublished}, for the policies that were last read from the environment. */
    public synchronized void useDeployed() {
        use(null);
    }

    /** Notes and logs why the latest version that was published is not in effect. */
    public synchronized void refuse(String problem) {
        if (!problem.equals(state.problem())) {
            LOG.error("The published rate-limit policies are refused, and this instance keeps its own. " + problem);
            setState(new State(state.source(), state.version(), problem));
        }
    }

    public State state() {
        return state;
    }

    /** Sets who hears that the {@link #state()} has changed. It must not block. */
    public synchronized void afterChange(Runnable listener) {
        changed = listener;
    }

    /** The names of the policies in effect. */
    public Set<String> names() {
        return catalog.policies().byName().keySet();
    }

    public boolean hasQuotas() {
        return catalog.policies().byName().values().stream()
                .flatMap(policy -> policy.allLimits().stream())
                .anyMatch(rule -> rule.limit().algorithm() == Algorithm.QUOTA);
    }

    /** Shows a check the names at start-up, and before each later change. It stops either by throwing. */
    public void onChange(Consumer<Set<String>> check) {
        checks.add(check);
    }

    /**
     * Reads the annotations of more methods, which every later set of policies must serve too.
     *
     * @throws RateLimitConfigurationException if one cannot take effect
     */
    public synchronized void register(Collection<AnnotatedMethod> candidates) {
        withDeployedIfNeeded(() -> addMethods(candidates));
    }

    private void addMethods(Collection<AnnotatedMethod> candidates) {
        List<AnnotatedMethod> more = candidates.stream()
                .distinct()
                .filter(method -> enabled
                        && !methods.containsKey(method)
                        && !method.annotations().isEmpty())
                .toList();
        if (more.isEmpty()) {
            return;
        }
        Map<String, Long> namesakes = Stream.concat(methods.keySet().stream(), more.stream())
                .filter(method -> !methods.containsKey(method)
                        ? !AnnotationCompiler.inlineLimits(method).isEmpty()
                        : catalog.usesOf(method).stream()
                                .anyMatch(use -> use.policy().inline()))
                .collect(groupingBy(AnnotatedMethod::shortName, counting()));
        Map<AnnotatedMethod, String> added = new LinkedHashMap<>();
        more.forEach(method -> added.put(
                method, namesakes.getOrDefault(method.shortName(), 0L) > 1 ? method.uniqueName() : method.shortName()));
        Catalog next = withMethods(catalog, added);
        if (started) {
            checks.forEach(check -> check.accept(next.policies().byName().keySet()));
        }
        Map<AnnotatedMethod, String> all = new LinkedHashMap<>(methods);
        all.putAll(added);
        methods = all;
        catalog = next;
    }

    /** Takes in the handlers of a servlet that has started late. */
    public synchronized void handlersChanged() {
        if (started) {
            withDeployedIfNeeded(() -> {
                web.ifAvailable(side -> addMethods(side.handlers()));
                adopt(catalog);
            });
        }
    }

    @Override
    public synchronized void afterSingletonsInstantiated() {
        web.ifAvailable(side -> register(side.handlers()));
        adopt(catalog);
        started = true;
        if (enabled && names().isEmpty()) {
            LOG.warn(
                    "Nothing is rate limited: there is no policy under ratelimit.policies, and no @RateLimited annotation");
        }
    }

    /** A bean or a servlet that starts late may need what the published set lacks, and must start all the same. */
    private void withDeployedIfNeeded(Runnable step) {
        Published before = published;
        try {
            step.run();
        } catch (RateLimitConfigurationException e) {
            if (before == null || state.source() != SharedPolicies.Source.PUBLISHED) {
                throw e;
            }
            String problem = state.problem();
            use(null);
            try {
                step.run();
            } catch (RateLimitConfigurationException notTheSetsFault) {
                use(before);
                setState(stateOf(before, problem));
                throw notTheSetsFault;
            }
            refuse("Version " + before.version() + " does not serve a bean that started late. " + e.getMessage());
        }
    }

    private void use(@Nullable Published next) {
        swap(compile(next == null ? deployed : next.policies()));
        published = next;
        setState(stateOf(next, null));
    }

    private static State stateOf(@Nullable Published published, @Nullable String problem) {
        return published == null
                ? new State(SharedPolicies.Source.DEPLOYED, 0, problem)
                : new State(SharedPolicies.Source.PUBLISHED, published.version(), problem);
    }

    private void setState(State next) {
        state = next;
        changed.run();
    }

    private void check(Catalog named) {
        Catalog next = withMethods(named, methods);
        var unused = prepare(next);
        // The names in effect too, since the checks take these for all that the application uses.
        Set<String> names = new HashSet<>(names());
        names.addAll(next.policies().byName().keySet());
        checks.forEach(check -> check.accept(names));
    }

    private void swap(Catalog named) {
        Catalog next = withMethods(named, methods);
        if (started) {
            adopt(next);
        }
        catalog = next;
        LOG.info("The rate-limit policies are now " + next.listNames());
    }

    private void adopt(Catalog next) {
        Runnable takeEffect = prepare(next);
        checks.forEach(check -> check.accept(next.policies().byName().keySet()));
        takeEffect.run();
    }

    private Runnable prepare(Catalog next) {
        WebSide side = web.getIfAvailable();
        Runnable takeEffect = side == null ? () -> {} : side.prepare(next);
        if (enabled && (side == null || !side.expectsMoreHandlers())) {
            checkKeysHaveRequests(next, side != null);
        }
        return takeEffect;
    }

    /** Code that spends from a policy passes one caller for all its limits, so a key such as a header would be ignored. */
    private static void checkKeysHaveRequests(Catalog catalog, boolean servesRequests) {
        Set<String> attached = catalog.uses().values().stream()
                .flatMap(List::stream)
                .map(use -> use.policy().name())
                .collect(toSet());
        for (PolicyRule policy : catalog.policies().byName().values()) {
            PolicyProperties properties = catalog.propertiesOf(policy);
            if (!properties.paths().isEmpty()
                    || !properties.freePaths().isEmpty()
                    || (servesRequests && attached.contains(policy.name()))) {
                continue;
            }
            for (LimitRule limit : policy.allLimits()) {
                if (limit.key().parts().stream().anyMatch(Source::needsRequest)) {
                    throw ConfigLocation.ofPolicy(policy.name())
                            .mistake(
                                    ("the limit '%s' counts by %s, which needs a web request, but no path and no web handler leads one"
                                                    + " to this policy. Add paths, or remove the key and pass the caller from code")
                                            .formatted(limit.limit().name(), limit.key()));
                }
            }
        }
    }

    private Catalog compile(Map<String, PolicyProperties> written) {
        return compile(written, catalog.response(), catalog.exempt());
    }

    private Catalog compile(
            Map<String, PolicyProperties> written, ResponseProperties response, ExemptProperties exempt) {
        PolicyCompiler compiler = new PolicyCompiler(response, quotasAllowed);
        Map<String, PolicyRule> policies = new LinkedHashMap<>();
        Map<String, PolicyProperties> properties = new LinkedHashMap<>();
        written.forEach((name, policy) -> {
            policies.put(Policy.normalizeName(name), compiler.compile(name, policy, false));
            properties.put(Policy.normalizeName(name), policy);
        });
        return new Catalog(
                new PolicySet(policies, enabled, clock),
                Map.of(),
                properties,
                response,
                compiler.defaultResponse(),
                exempt);
    }

    private Catalog withMethods(Catalog base, Map<AnnotatedMethod, String> added) {
        Map<String, PolicyRule> policies = new LinkedHashMap<>(base.policies().byName());
        Map<String, PolicyRule> named = new LinkedHashMap<>(policies);
        named.values().removeIf(PolicyRule::inline);
        AnnotationCompiler compiler =
                new AnnotationCompiler(named, new PolicyCompiler(base.response(), quotasAllowed), environment);
        Map<AnnotatedMethod, List<PolicyUse>> uses = new LinkedHashMap<>(base.uses());
        added.forEach((method, name) -> {
            List<PolicyUse> attached = compiler.compile(method, named.containsKey(name) ? method.uniqueName() : name);
            attached.forEach(use -> policies.putIfAbsent(use.policy().name(), use.policy()));
            uses.put(method, attached);
        });
        return new Catalog(
                new PolicySet(policies, enabled, clock),
                uses,
                base.properties(),
                base.response(),
                base.defaultResponse(),
                base.exempt());
    }
}
