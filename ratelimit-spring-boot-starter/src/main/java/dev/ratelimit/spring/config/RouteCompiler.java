package dev.ratelimit.spring.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.web.Cost;
import dev.ratelimit.spring.web.Route;
import dev.ratelimit.spring.web.WebPolicy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;
import org.springframework.util.DigestUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Turns Spring MVC's handler methods and their annotations into routes and inline policies. */
final class RouteCompiler {

    private final Map<String, WebPolicy> named;
    private final WebPolicyCompiler compiler;
    private final Environment environment;
    private final boolean quotasAllowed;
    private final Map<String, WebPolicy> inline = new LinkedHashMap<>();

    RouteCompiler(
            Map<String, WebPolicy> named, WebPolicyCompiler compiler, Environment environment, boolean quotasAllowed) {
        this.named = named;
        this.compiler = compiler;
        this.environment = environment;
        this.quotasAllowed = quotasAllowed;
    }

    Collection<WebPolicy> inlinePolicies() {
        return inline.values();
    }

    List<Route> compile(
            Map<RequestMappingInfo, HandlerMethod> handlers,
            Function<HandlerMethod, Target> targets,
            PathPatternParser parser) {
        Map<String, Long> namesakes = handlers.values().stream()
                .map(targets)
                .filter(handler -> !inlineLimits(handler).isEmpty())
                .map(handler -> Map.entry(shortName(handler), signature(handler)))
                .distinct()
                .collect(groupingBy(Map.Entry::getKey, counting()));
        List<Route> routes = new ArrayList<>();
        handlers.forEach((mapping, served) -> {
            Target handler = targets.apply(served);
            ConfigLocation place = handler.place();
            String name = shortName(handler);
            if (namesakes.getOrDefault(name, 0L) > 1 || named.containsKey(name)) {
                name += "-"
                        + DigestUtils.md5DigestAsHex(signature(handler).getBytes(UTF_8))
                                .substring(0, 8);
            }
            List<Route.Attachment> attachments = attachments(place, name, handler);
            Set<String> methods = mapping.getMethodsCondition().getMethods().stream()
                    .map(Enum::name)
                    .collect(toSet());
            for (String path : mapping.getPatternValues()) {
                try {
                    PathPattern pattern = parser.parse(path.isEmpty() ? "/" : parser.initFullPathPattern(path));
                    attachments.forEach(
                            attachment -> WebPolicyCompiler.checkVariables(place, attachment.policy(), pattern));
                    if (methods.contains("POST")) {
                        attachments.forEach(attachment -> compiler.checkNotLogin(place, attachment.policy(), pattern));
                    }
                    routes.add(new Route(pattern, methods, served, attachments));
                } catch (IllegalArgumentException antOnly) {
                    if (!attachments.isEmpty()) {
                        throw place.mistake(path
                                + " is an Ant pattern that no PathPattern can match. Limit it by a policy's paths");
                    }
                }
            }
            attachments.forEach(attachment -> checkMethods(place, attachment.policy(), methods, handler));
        });
        return routes;
    }

    private List<Route.Attachment> attachments(ConfigLocation place, String inlineName, Target handler) {
        Map<String, Route.Attachment> attachments = new LinkedHashMap<>();
        for (RateLimited annotation : annotations(handler).flatMap(List::stream).toList()) {
            if (annotation.value().isBlank() == annotation.rate().isBlank()) {
                throw place.mistake(
                        "give either a policy's name or a rate, as in @RateLimited(\"api\") or @RateLimited(rate = \"10/min\")");
            }
            if (annotation.rate().isBlank()) {
                WebPolicy policy = namedPolicy(place, annotation);
                attachments.putIfAbsent(
                        policy.name(), new Route.Attachment(policy, cost(place, annotation, policy.cost())));
            }
        }
        List<RateLimited> limits = inlineLimits(handler);
        if (!limits.isEmpty()) {
            WebPolicy policy = inline.computeIfAbsent(inlineName, name -> inlinePolicy(place, name, limits));
            boolean enforced = !limits.get(0).shadow();
            Set<Cost> costs = limits.stream()
                    .filter(limit -> !(enforced && limit.shadow()))
                    .map(limit -> cost(place, limit, policy.cost()))
                    .collect(toSet());
            if (costs.size() > 1) {
                throw place.mistake("the inline limits of a method share one cost. Give each the same");
            }
            attachments.put(
                    policy.name(), new Route.Attachment(policy, costs.iterator().next()));
        }
        return List.copyOf(attachments.values());
    }

    private WebPolicy namedPolicy(ConfigLocation place, RateLimited annotation) {
        String name = place.read(() -> environment.resolveRequiredPlaceholders(annotation.value()));
        WebPolicy policy = named.get(Policy.normalizeName(name));
        if (policy == null) {
            throw place.mistake(
                    name.contains("/")
                            ? "this names a policy. For a rate, write @RateLimited(rate = \"" + name + "\")"
                            : "there is no policy '%s'. Declare ratelimit.policies.%s, or use one of %s"
                                    .formatted(name, name, named.keySet()));
        }
        if (annotation.burst() != RateLimited.UNSET
                || annotation.algorithm().length > 0
                || !annotation.key().isEmpty()
                || annotation.shadow()) {
            throw place.mistake(
                    "burst, algorithm, key and shadow belong to an inline rate. Set them on the policy's limits instead");
        }
        return policy;
    }

    /** Inline limits become properties, so that they are read and checked as any other policy is. */
    private WebPolicy inlinePolicy(ConfigLocation place, String name, List<RateLimited> limits) {
        Map<String, Object> properties = new LinkedHashMap<>();
        for (RateLimited limit : limits) {
            String rate = place.read(() -> environment.resolveRequiredPlaceholders(limit.rate()));
            // Named by period and key, so that neither a new count nor a new neighbour loses the usage.
            String limitName = plain("per-" + place.read(() -> Rate.parse(rate)).periodName()
                    + (limit.key().isBlank() ? "" : "-by-" + limit.key().strip()) + (limit.shadow() ? "-shadow" : ""));
            String prefix = "inline.limits." + limitName + ".";
            if (properties.put(prefix + "rate", rate) != null || limit.algorithm().length > 1) {
                throw place.mistake(
                        "give one inline limit for each period and key, with one algorithm. For more, use a named policy");
            }
            properties.put(prefix + "key", limit.key());
            properties.put(prefix + "shadow", limit.shadow());
            Arrays.stream(limit.algorithm())
                    .forEach(algorithm -> properties.put(prefix + "algorithm", algorithm.name()));
            if (limit.burst() != RateLimited.UNSET) {
                properties.put(prefix + "burst", limit.burst());
            }
        }
        return at(
                place,
                () -> compiler.compile(
                        Definition.of(
                                name,
                                requireNonNull(
                                        PropertyReader.readPolicies(properties).get("inline")),
                                quotasAllowed),
                        true));
    }

    private Cost cost(ConfigLocation place, RateLimited annotation, Cost ofPolicy) {
        if (annotation.cost() == RateLimited.UNSET && annotation.costResolver().isBlank()) {
            return ofPolicy;
        }
        long fixed = annotation.cost() == RateLimited.UNSET ? ofPolicy.fixed() : annotation.cost();
        return at(place, () -> compiler.cost(place, fixed, annotation.costResolver()));
    }

    /** On a class, a policy for writes is meant to pass over the reading methods. */
    private static void checkMethods(ConfigLocation place, WebPolicy policy, Set<String> methods, Target handler) {
        boolean onMethod = Target.annotationsOn(handler.method()).stream()
                .flatMap(List::stream)
                .anyMatch(annotation -> Policy.normalizeName(annotation.value()).equals(policy.name()));
        boolean applies = methods.isEmpty()
                || methods.stream()
                        .filter(policy.scope().methods()::contains)
                        .anyMatch(method -> policy.allLimits().stream()
                                .anyMatch(limit -> limit.methods().contains(method)));
        if (onMethod && !applies) {
            throw place.mistake(
                    "no limit of the policy '%s' covers %s. Widen its methods".formatted(policy.name(), methods));
        }
    }

    private static <T> T at(ConfigLocation place, Supplier<T> reader) {
        try {
            return reader.get();
        } catch (RateLimitConfigurationException e) {
            throw place.mistake(e.problem());
        }
    }

    private static Stream<List<RateLimited>> annotations(Target handler) {
        return Stream.concat(
                Target.annotationsOn(handler.method()).stream(), Target.annotationsOn(handler.type()).stream());
    }

    /** The nearest enforced ones, and the nearest in shadow: a trial must not displace a real limit. */
    private static List<RateLimited> inlineLimits(Target handler) {
        return Stream.of(false, true)
                .flatMap(shadow -> annotations(handler)
                        .map(level -> level.stream()
                                .filter(it -> !it.rate().isBlank() && it.shadow() == shadow)
                                .toList())
                        .filter(level -> !level.isEmpty())
                        .limit(1))
                .flatMap(List::stream)
                .toList();
    }

    private static String shortName(Target handler) {
        return plain(handler.type().getSimpleName()) + "."
                + plain(handler.method().getName());
    }

    private static String signature(Target handler) {
        return handler.type().getName() + "." + handler.method().getName()
                + Arrays.toString(handler.method().getParameterTypes());
    }

    private static String plain(String text) {
        String plain = text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-");
        return plain.substring(0, Math.min(plain.length(), 58));
    }
}
