package dev.ratelimit.spring.internal.config;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Policy;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.SharedPolicies;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import java.time.InstantSource;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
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
    private final CatalogCompiler compiler;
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
        this.compiler = new CatalogCompiler(environment, enabled, quotasAllowed, clock);
        this.web = web;
        this.deployed = properties.policies();
        this.catalog = compiler.compile(properties.policies(), properties.response(), properties.exempt());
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
        Catalog next = compiler.compile(properties.policies(), properties.response(), properties.exempt());
        if (published == null) {
            swap(next);
        } else {
            check(next);
            swap(compiler.compile(published.policies(), properties.response(), properties.exempt()));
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
        Map<AnnotatedMethod, String> added = CatalogCompiler.inlineNames(catalog, more);
        Catalog next = compiler.withMethods(catalog, added);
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
        Catalog next = compiler.withMethods(named, methods);
        var unused = prepare(next);
        // The names in effect too, since the checks take these for all that the application uses.
        Set<String> names = new HashSet<>(names());
        names.addAll(next.policies().byName().keySet());
        checks.forEach(check -> check.accept(names));
    }

    private void swap(Catalog named) {
        Catalog next = compiler.withMethods(named, methods);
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
            CatalogCompiler.checkKeysHaveRequests(next, side != null);
        }
        return takeEffect;
    }

    private Catalog compile(Map<String, PolicyProperties> written) {
        return compiler.compile(written, catalog.response(), catalog.exempt());
    }
}
