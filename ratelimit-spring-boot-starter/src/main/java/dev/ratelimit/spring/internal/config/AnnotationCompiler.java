package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Unit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;

/** Reads the annotations of one method, of any kind, into the policies that they attach. */
final class AnnotationCompiler {

    private final Map<String, PolicyRule> named;
    private final PolicyCompiler compiler;
    private final Environment environment;

    AnnotationCompiler(Map<String, PolicyRule> named, PolicyCompiler compiler, Environment environment) {
        this.named = named;
        this.compiler = compiler;
        this.environment = environment;
    }

    /** The nearest enforced ones, and the nearest in shadow: a trial must not displace a real limit. */
    static List<RateLimited> inlineLimits(AnnotatedMethod method) {
        List<List<RateLimited>> levels = method.annotations();
        return Stream.of(false, true)
                .flatMap(shadow -> levels.stream()
                        .map(level -> level.stream()
                                .filter(it -> isInline(it) && it.shadow() == shadow)
                                .toList())
                        .filter(level -> !level.isEmpty())
                        .limit(1))
                .flatMap(List::stream)
                .toList();
    }

    List<PolicyUse> compile(AnnotatedMethod method, String inlineName) {
        try {
            return uses(method, inlineName);
        } catch (RateLimitConfigurationException e) {
            throw method.location().mistake(e.problem());
        } catch (IllegalArgumentException e) {
            throw method.location().mistake(String.valueOf(e.getMessage()));
        }
    }

    private List<PolicyUse> uses(AnnotatedMethod method, String inlineName) {
        Map<String, List<RateLimited>> byPolicy = new LinkedHashMap<>();
        for (List<RateLimited> level : method.annotations()) {
            Set<String> nearer = Set.copyOf(byPolicy.keySet());
            for (RateLimited annotation : level) {
                Assert.isTrue(
                        annotation.value().isBlank() == isInline(annotation),
                        "give either a policy's name or a rate, as in @RateLimited(\"api\") or @RateLimited(rate = \"10/min\")");
                Assert.isTrue(
                        method.handler() || !isBareArgument(resolved(annotation.key()), method),
                        "an argument in a key begins with #, as in #message.tenantId");
                String name = isInline(annotation) ? null : policyNamed(annotation, method);
                if (name != null && !nearer.contains(name)) {
                    byPolicy.computeIfAbsent(name, first -> new ArrayList<>()).add(annotation);
                }
            }
        }
        List<PolicyUse> uses = new ArrayList<>();
        byPolicy.forEach((name, annotations) -> uses.add(use(requireNonNull(named.get(name)), annotations)));
        List<RateLimited> inline = inlineLimits(method);
        if (!inline.isEmpty()) {
            uses.add(use(inlinePolicy(inlineName, inline), inline));
        }
        if (method.handler()) {
            uses.forEach(AnnotationCompiler::checkForHandler);
        } else {
            uses.forEach(AnnotationCompiler::checkForProxy);
        }
        return List.copyOf(uses);
    }

    private String policyNamed(RateLimited annotation, AnnotatedMethod method) {
        String name = resolved(annotation.value());
        if (!named.containsKey(Policy.normalizeName(name))) {
            throw new IllegalArgumentException(
                    name.contains("/")
                            ? "this names a policy. For a rate, write @RateLimited(rate = \"" + name + "\")"
                            : "there is no policy '%s'. Declare ratelimit.policies.%s, or use one of %s"
                                    .formatted(name, name, named.keySet()));
        }
        if (annotation.burst() != RateLimited.UNSET
                || annotation.algorithm().length > 0
                || annotation.shadow()
                || (method.handler() && !annotation.key().isEmpty())) {
            throw new IllegalArgumentException(
                    "burst, algorithm, shadow and a web handler's key belong to an inline rate. Set them on the policy's limits instead");
        }
        return Policy.normalizeName(name);
    }

    private PolicyRule inlinePolicy(String name, List<RateLimited> annotations) {
        Map<String, LimitProperties> limits = new LinkedHashMap<>();
        Map<String, UnitProperties> units = new LinkedHashMap<>();
        int count = 0;
        for (RateLimited it : annotations) {
            String key = resolved(it.key()).strip();
            String unit = unitOf(it);
            // Named by period and key, so that neither a new count nor a new neighbour loses the usage.
            String suffix = (key.isEmpty() ? "" : "-by-" + key) + (it.shadow() ? "-shadow" : "");
            if (!it.rate().isBlank()) {
                String rate = resolved(it.rate());
                limits.put(
                        AnnotatedMethod.plain((unit.equals(Limit.REQUESTS) ? "" : unit + "-") + "per-"
                                + Rate.parse(rate).periodName() + suffix),
                        LimitProperties.of(
                                rate,
                                number(it.burst()),
                                it.algorithm().length == 0 ? null : it.algorithm()[0],
                                null,
                                unit,
                                key,
                                it.shadow()));
                count++;
                if (!Unit.BUILT_IN.contains(unit)) {
                    units.put(unit, UnitProperties.NONE);
                }
            } else {
                Assert.isTrue(
                        it.burst() == RateLimited.UNSET && it.algorithm().length == 0,
                        "burst and algorithm belong to a rate. Add one, or remove them");
            }
            if (it.concurrent() != RateLimited.UNSET) {
                limits.put(
                        AnnotatedMethod.plain("concurrent" + suffix),
                        LimitProperties.of(null, null, null, it.concurrent(), "", key, it.shadow()));
                count++;
            }
            Assert.isTrue(
                    limits.size() == count && it.algorithm().length <= 1,
                    "give one inline limit for each period and key, with one algorithm. For more, use a named policy");
        }
        return compiler.compile(name, PolicyProperties.of(limits, units), true);
    }

    /** Applies what the annotations say of costs, the wait and the caller. The enforced ones come first, and decide. */
    private PolicyUse use(PolicyRule policy, List<RateLimited> annotations) {
        Map<String, Unit> units = new LinkedHashMap<>(policy.units());
        Map<String, RateLimited> priced = new HashMap<>();
        Set<Duration> waits = new HashSet<>();
        Set<Key> callers = new HashSet<>();
        for (RateLimited it : annotations) {
            if (!it.maxWait().isBlank()) {
                waits.add(PolicyCompiler.maxWait(TypedValues.duration(resolved(it.maxWait()))));
            }
            if (!policy.inline() && !it.key().isBlank()) {
                callers.add(PolicyCompiler.annotationKey(resolved(it.key())));
            }
            Unit usual = policy.units().get(unitOf(it));
            if (usual == null) {
                throw new IllegalArgumentException("there is no unit '%s' here. Use one of %s"
                        .formatted(it.unit(), policy.units().keySet()));
            }
            Unit unit = priced(usual, it);
            if (policy.inline() && it.rate().isBlank()) {
                Assert.isTrue(
                        unit.equals(usual), "a call takes one slot, whatever it costs. Put the cost beside a rate");
                continue;
            }
            RateLimited first = priced.putIfAbsent(unit.name(), it);
            if (first == null) {
                units.put(unit.name(), unit);
            } else if (first.shadow() == it.shadow()) {
                Assert.isTrue(
                        unit.equals(units.get(unit.name())),
                        "the limits of a method share one cost in each unit. Give each the same");
            }
        }
        Assert.isTrue(
                waits.size() <= 1 && callers.size() <= 1,
                "the annotations for one policy must agree on its maxWait and its key");
        return new PolicyUse(
                policy,
                units,
                waits.stream().findAny().orElse(policy.maxWait()),
                callers.stream().findAny().orElse(null));
    }

    private Unit priced(Unit usual, RateLimited it) {
        Assert.isTrue(
                it.costFrom().isBlank() || it.costResolver().isBlank(),
                "costFrom and costResolver both say where the cost is read. Remove one");
        List<Source> sources = !it.costFrom().isBlank()
                ? UnitCompiler.costSources(resolved(it.costFrom()))
                : it.costResolver().isBlank()
                        ? List.of()
                        : List.of(new Source(Source.Type.BEAN, it.costResolver().strip()));
        Source finalCost =
                it.finalCost().isBlank() ? usual.finalCost() : UnitCompiler.finalSource(resolved(it.finalCost()));
        Assert.isTrue(
                finalCost == null || !Unit.BUILT_IN.contains(usual.name()),
                "a final cost needs a unit of your own, such as unit = \"tokens\"");
        if (it.cost() != RateLimited.UNSET) {
            return new Unit(usual.name(), Map.of(), sources, it.cost(), finalCost);
        }
        return new Unit(
                usual.name(),
                usual.byMethod(),
                sources.isEmpty() ? usual.sources() : sources,
                usual.fixed(),
                finalCost);
    }

    private static void checkForHandler(PolicyUse use) {
        Stream.concat(use.sources().stream(), use.units().values().stream().map(Unit::finalCost))
                .filter(source -> source != null && source.type() == Source.Type.EXPRESSION)
                .findAny()
                .ifPresent(expression -> {
                    throw new IllegalArgumentException(
                            "a web handler is limited before its arguments are read, so '" + expression
                                    + "' cannot be evaluated. Use path:<variable>, param:<name> or header:<name>, or a Costs parameter for a final cost");
                });
    }

    private static void checkForProxy(PolicyUse use) {
        PolicyRule policy = use.policy();
        Assert.notEmpty(policy.limits(), "the policy counts only failed authentications, which a method has none of");
        Assert.isTrue(
                use.caller() == null || policy.limits().stream().anyMatch(LimitRule::needsCaller),
                "the key stands in for the caller, but no limit of '" + policy.name()
                        + "' counts by caller. Remove the key here, or those of the limits");
        for (LimitRule limit : policy.limits()) {
            Unit unit = use.unit(limit);
            Source finalCost = unit.finalCost();
            boolean fromResponse = finalCost != null
                    && finalCost.type() != Source.Type.EXPRESSION
                    && !finalCost.equals(policy.use().unit(limit).finalCost());
            Assert.isTrue(
                    !fromResponse && !(policy.inline() && unit.name().equals(Unit.RESPONSE_BYTES)),
                    "only a web handler has a response. Use a unit of your own, with a finalCost such as \"#result.size()\"");
        }
    }

    private String resolved(String text) {
        return environment.resolveRequiredPlaceholders(text);
    }

    private static boolean isBareArgument(String key, AnnotatedMethod method) {
        return Source.parse(key, EnumSet.allOf(Source.Type.class)) == null
                && Stream.of(method.method().getParameters())
                        .anyMatch(parameter -> (key + ".").startsWith(parameter.getName() + "."));
    }

    private static String unitOf(RateLimited annotation) {
        return annotation.unit().isBlank() ? Limit.REQUESTS : Policy.normalizeName(annotation.unit());
    }

    private static boolean isInline(RateLimited annotation) {
        return !annotation.rate().isBlank() || annotation.concurrent() != RateLimited.UNSET;
    }

    private static @Nullable Long number(long attribute) {
        return attribute == RateLimited.UNSET ? null : attribute;
    }
}
