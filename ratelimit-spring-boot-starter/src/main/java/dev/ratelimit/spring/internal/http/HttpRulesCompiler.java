package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Limit;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.ExemptProperties;
import dev.ratelimit.spring.internal.config.PolicyProperties;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import dev.ratelimit.spring.internal.policy.Unit;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeansException;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.web.util.pattern.PathPattern;

/** Adds what only the web knows to the policies: paths, routes, exemptions and beans. */
final class HttpRulesCompiler {

    private final Catalog catalog;
    private final WebStack stack;
    private final ListableBeanFactory factory;
    private final boolean enabled;
    private final Map<String, Object> beans = new HashMap<>();
    private final Map<String, HttpPolicy> policies = new LinkedHashMap<>();

    HttpRulesCompiler(Catalog catalog, WebStack stack, ListableBeanFactory factory) {
        this.catalog = catalog;
        this.stack = stack;
        this.factory = factory;
        this.enabled = catalog.policies().enabled();
    }

    HttpRules compile(ActuatorPaths actuator) {
        Exemptions everywhere = exemptions(
                ConfigLocation.of("exempt"), catalog.exempt(), new Exemptions(List.of(), List.of(), List.of()));
        catalog.policies().byName().forEach((name, rule) -> policies.put(name, policy(rule, everywhere)));
        catalog.uses()
                .forEach((method, uses) -> uses.forEach(use -> {
                    try {
                        checkSources(method.location(), use);
                    } catch (RateLimitConfigurationException e) {
                        throw method.location().mistake(e.problem());
                    }
                }));
        Map<String, RouteTable> routes = new LinkedHashMap<>();
        stack.mappings()
                .forEach((dispatcher, mappings) -> routes.put(
                        dispatcher,
                        new RouteTable(mappings.stream().flatMap(this::routes).toList())));
        return new HttpRules(catalog, policies, routes, beans, writer(), everywhere, actuator, stack);
    }

    private HttpPolicy policy(PolicyRule rule, Exemptions everywhere) {
        PolicyProperties properties = catalog.propertiesOf(rule);
        ConfigLocation location = ConfigLocation.ofPolicy(rule.name());
        HttpPolicy.Scope scope = new HttpPolicy.Scope(
                patterns(location.at("paths"), properties.paths()),
                patterns(location.at("exclude-paths"), properties.excludePaths()),
                patterns(location.at("free-paths"), properties.freePaths()));
        if (properties.stage() == Stage.BEFORE_AUTHENTICATION
                && !properties.exempt().authorities().isEmpty()) {
            throw location.at("exempt.authorities")
                    .mistake("nobody has an authority before authentication. Exempt by address or bean");
        }
        if (!rule.inline()) {
            checkSources(location, rule.use());
        }
        boolean requestId = requireNonNullElse(
                properties.response().requestId(),
                requireNonNullElse(catalog.response().requestId(), false));
        return new HttpPolicy(
                rule,
                properties,
                scope,
                exemptions(location.at("exempt"), properties.exempt(), everywhere),
                requestId,
                policies.size());
    }

    private void checkSources(ConfigLocation location, PolicyUse use) {
        for (LimitRule limit : use.policy().keyed()) {
            ConfigLocation own = location.at((use.policy().limits().contains(limit) ? "limits." : "")
                    + limit.limit().name());
            Stream.concat(Stream.of(limit.key()), Stream.ofNullable(use.caller()))
                    .flatMap(key -> key.parts().stream())
                    .forEach(part -> {
                        if (part.type() == Source.Type.BEAN) {
                            own.at("key")
                                    .read(() ->
                                            bean(part.name(), stack.beanTypes().key()));
                        } else if (enabled
                                && part.type() == Source.Type.CLAIM
                                && !stack.security().hasClaims()) {
                            throw own.at("key")
                                    .mistake(
                                            "claims come from Spring Security's OAuth 2 support, which the application lacks. Add it, or use a bean");
                        }
                    });
            if (enabled && limit.refundOn().needsSignIn() && !stack.security().reportsSignIns()) {
                throw location.at("refund-on")
                        .mistake(
                                "'signed-in' is reported by Spring Security, which the application lacks. Refund on the status of a good sign-in");
            }
        }
        for (Unit unit : use.units().values()) {
            for (Source source : unit.sources()) {
                if (source.type() == Source.Type.BEAN) {
                    location.at(unit.name().equals(Limit.REQUESTS) ? "cost-resolver" : "units." + unit.name())
                            .read(() -> bean(source.name(), stack.beanTypes().cost()));
                }
            }
        }
    }

    private Stream<Route> routes(WebStack.Mapping mapping) {
        List<HttpPolicy.Attachment> attachments = catalog.usesOf(mapping.target()).stream()
                .map(use -> requireNonNull(policies.get(use.policy().name())).attach(use))
                .toList();
        return mapping.patterns().stream().sorted().flatMap(path -> {
            try {
                return Stream.of(
                        new Route(parse(path.isEmpty() ? "/" : path), mapping, attachments, stack.hasUnlistedRoutes()));
            } catch (IllegalArgumentException antOnly) {
                if (!attachments.isEmpty()) {
                    throw mapping.target()
                            .location()
                            .mistake(path
                                    + " is an Ant pattern that no PathPattern can match. Limit it by a policy's paths");
                }
                return Stream.empty();
            }
        });
    }

    private @Nullable Object writer() {
        Class<?> type = stack.beanTypes().writer();
        Object own = factory.getBeanProvider(type).getIfUnique();
        int count = own != null ? 1 : factory.getBeanNamesForType(type).length;
        for (HttpPolicy policy : policies.values()) {
            if (enabled
                    && own == null
                    && policy.rule.allLimits().stream()
                            .map(LimitRule::response)
                            .anyMatch(form -> form.body() == BodyFormat.CUSTOM
                                    || (form.body() == null && form.template() == null && count > 1))) {
                throw policy.location()
                        .at("response.body")
                        .mistake("a custom body needs one %s bean, and there are %d. Declare one, or mark one @Primary"
                                .formatted(type.getSimpleName(), count));
            }
        }
        return own;
    }

    private Exemptions exemptions(ConfigLocation location, ExemptProperties properties, Exemptions inherited) {
        return new Exemptions(
                Stream.concat(
                                inherited.addresses().stream(),
                                location
                                        .at("addresses")
                                        .read(() -> HashedAddresses.parse(properties.addresses()))
                                        .stream())
                        .toList(),
                joined(inherited.authorities(), location.at("authorities"), properties.authorities(), String::strip),
                joined(
                        inherited.beans(),
                        location.at("beans"),
                        properties.beans(),
                        name -> bean(name.strip(), stack.beanTypes().exemption())));
    }

    private List<PathRule> patterns(ConfigLocation location, List<String> paths) {
        return joined(List.of(), location, paths, path -> PathRule.parse(path, this::parse));
    }

    private PathPattern parse(String path) {
        return stack.parser().parse(stack.parser().initFullPathPattern(path));
    }

    /** Looks a bean up, and returns its name. */
    private String bean(String name, Class<?> type) {
        try {
            if (enabled) {
                beans.put(name, factory.getBean(name, type));
            }
            return name;
        } catch (BeansException e) {
            throw new IllegalArgumentException(
                    "no %s bean is named '%s'. Declare it, or use one of %s"
                            .formatted(type.getSimpleName(), name, List.of(factory.getBeanNamesForType(type))),
                    e);
        }
    }

    private static <T> List<T> joined(
            List<T> inherited, ConfigLocation location, List<String> texts, Function<String, T> reader) {
        return location.read(() ->
                Stream.concat(inherited.stream(), texts.stream().map(reader)).toList());
    }
}
