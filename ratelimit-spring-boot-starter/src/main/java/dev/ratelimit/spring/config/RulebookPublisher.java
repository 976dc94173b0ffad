package dev.ratelimit.spring.config;

import dev.ratelimit.spring.web.Handlers;
import dev.ratelimit.spring.web.Route;
import dev.ratelimit.spring.web.Rulebook;
import dev.ratelimit.spring.web.Security;
import dev.ratelimit.spring.web.WebPolicy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.core.env.Environment;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.AbstractHandlerMapping;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Builds the rulebook once all handlers are known, and again for each new set of policies. */
public final class RulebookPublisher implements Supplier<Rulebook>, SmartInitializingSingleton {

    private static final Log LOG = LogFactory.getLog(RulebookPublisher.class);

    /** The mapping that has the application's path settings. Actuator has mappings of the same class. */
    private static final String MVC_MAPPING = "requestMappingHandlerMapping";

    private final PolicyRegistry registry;
    private final ConfigurableListableBeanFactory beans;
    private final Environment environment;
    private final Security security;
    private volatile Rulebook rulebook = new Rulebook(List.of(), List.of(), new Handlers(List.of()));

    public RulebookPublisher(
            PolicyRegistry registry,
            ConfigurableListableBeanFactory beans,
            Environment environment,
            Security security) {
        this.registry = registry;
        this.beans = beans;
        this.environment = environment;
        this.security = security;
    }

    @Override
    public Rulebook get() {
        return rulebook;
    }

    @Override
    public void afterSingletonsInstantiated() {
        List<HandlerMapping> mappings =
                new ArrayList<>(BeanFactoryUtils.beansOfTypeIncludingAncestors(beans, HandlerMapping.class)
                        .values());
        AnnotationAwareOrderComparator.sort(mappings);
        AnnotationCheck.against(
                beans,
                handlerMethods(mappings).values().stream()
                        .map(handler -> Target.of(handler, beans))
                        .toList());
        registry.usedBy(catalog -> rulebook = build(catalog, mappings));
    }

    private Rulebook build(PolicyRegistry.Catalog catalog, List<HandlerMapping> mappings) {
        PathPatternParser parser = mappings.stream()
                .filter(mapping -> beans.containsBean(MVC_MAPPING) && mapping.equals(beans.getBean(MVC_MAPPING)))
                .map(mapping -> ((AbstractHandlerMapping) mapping).getPatternParser())
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(PathPatternParser.defaultInstance);
        WebPolicyCompiler compiler = new WebPolicyCompiler(beans, parser, security, catalog);
        Map<String, WebPolicy> named = new LinkedHashMap<>();
        catalog.policies().forEach((name, definition) -> named.put(name, compiler.compile(definition, false)));

        RouteCompiler routeCompiler = new RouteCompiler(named, compiler, environment, catalog.quotasAllowed());
        List<Route> routes =
                routeCompiler.compile(handlerMethods(mappings), handler -> Target.of(handler, beans), parser);
        named.values().forEach(policy -> checkReach(policy, routes));
        return new Rulebook(
                Stream.concat(named.values().stream(), routeCompiler.inlinePolicies().stream())
                        .toList(),
                routes,
                new Handlers(mappings));
    }

    private void checkReach(WebPolicy policy, List<Route> routes) {
        ConfigLocation place = ConfigLocation.POLICIES.at(policy.name());
        String context =
                environment.getProperty("server.servlet.context-path", "").replaceAll("/$", "") + "/";
        for (PathPattern path : policy.scope().paths()) {
            if (context.length() > 1
                    && path.getPatternString().startsWith(context)
                    && routes.stream()
                            .noneMatch(
                                    route -> route.pattern().getPatternString().startsWith(context))) {
                LOG.warn(place.name() + ": paths are matched without the context path, so " + path
                        + " may match nothing");
            }
        }
        boolean annotated = routes.stream()
                .flatMap(route -> route.attachments().stream())
                .anyMatch(it -> it.policy().equals(policy));
        if (policy.scope().paths().isEmpty() && !annotated) {
            LOG.info(place.name()
                    + " has no paths, and no annotation names it. It applies only where code spends from it");
        }
    }

    private static Map<RequestMappingInfo, HandlerMethod> handlerMethods(List<HandlerMapping> mappings) {
        Map<RequestMappingInfo, HandlerMethod> methods = new LinkedHashMap<>();
        for (HandlerMapping mapping : mappings) {
            if (mapping instanceof RequestMappingInfoHandlerMapping annotated) {
                annotated.getHandlerMethods().entrySet().stream()
                        .sorted(Comparator.comparing(entry -> entry.getValue().toString()))
                        .forEach(entry -> methods.putIfAbsent(entry.getKey(), entry.getValue()));
            }
        }
        return methods;
    }
}
