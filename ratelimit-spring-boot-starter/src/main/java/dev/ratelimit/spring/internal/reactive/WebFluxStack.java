package dev.ratelimit.spring.internal.reactive;

import static java.util.stream.Collectors.toSet;

import dev.ratelimit.spring.ReactiveCallerResolver;
import dev.ratelimit.spring.ReactiveCostResolver;
import dev.ratelimit.spring.ReactiveExemption;
import dev.ratelimit.spring.ReactiveKeyResolver;
import dev.ratelimit.spring.ReactiveRefusalWriter;
import dev.ratelimit.spring.internal.http.RequestPath;
import dev.ratelimit.spring.internal.http.RequestView;
import dev.ratelimit.spring.internal.http.WebStack;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.convert.ConversionService;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.Mapping;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.function.server.support.RouterFunctionMapping;
import org.springframework.web.reactive.handler.AbstractHandlerMapping;
import org.springframework.web.reactive.handler.AbstractUrlHandlerMapping;
import org.springframework.web.reactive.result.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The application's handler mappings: its controllers, its functional routes and a gateway's routes. */
public final class WebFluxStack implements WebStack {

    /** The mapping that has the application's path settings. Actuator has mappings of the same class. */
    private static final String WEBFLUX_MAPPING = "requestMappingHandlerMapping";

    /** The class whose name begins those of Spring Cloud Gateway's exchange attributes. */
    public static final String GATEWAY = "org.springframework.cloud.gateway.support.ServerWebExchangeUtils";

    static final String GATEWAY_ROUTE = GATEWAY + ".gatewayRoute";

    private static final boolean IS_GATEWAY = ClassUtils.isPresent(GATEWAY, WebFluxStack.class.getClassLoader());

    private final ConfigurableApplicationContext context;
    private final ReactiveSecurity security;
    private final String basePath;
    private final SingletonSupplier<List<HandlerMapping>> handlerMappings;

    public WebFluxStack(ConfigurableApplicationContext context, ReactiveSecurity security) {
        this.context = context;
        this.security = security;
        this.basePath = WebStack.prefix(context.getEnvironment().getProperty("spring.webflux.base-path", ""));
        this.handlerMappings = SingletonSupplier.of(() ->
                context.getBeanProvider(HandlerMapping.class).orderedStream().toList());
    }

    @Override
    public Map<String, List<Mapping>> mappings() {
        return Map.of(
                MAIN,
                mappingsOf(RequestMappingInfoHandlerMapping.class)
                        .flatMap(mapping -> mapping.getHandlerMethods().entrySet().stream()
                                .sorted(Comparator.comparing(
                                        entry -> entry.getValue().toString())))
                        .map(entry -> Mapping.of(
                                entry.getKey().getPatternsCondition().getPatterns().stream()
                                        .map(PathPattern::getPatternString)
                                        .collect(toSet()),
                                entry.getKey().getMethodsCondition().getMethods(),
                                entry.getValue(),
                                context.getBeanFactory()))
                        .toList());
    }

    @Override
    public boolean hasUnlistedRoutes() {
        return handlerMappings.obtain().stream()
                .anyMatch(mapping -> mapping instanceof RouterFunctionMapping router
                        ? router.getRouterFunction() != null
                        : !(mapping instanceof RequestMappingInfoHandlerMapping
                                || mapping instanceof AbstractUrlHandlerMapping));
    }

    /** The mapping of static resources for everything says nothing of what exists. */
    @Override
    public List<String> otherPaths() {
        return mappingsOf(AbstractUrlHandlerMapping.class)
                .flatMap(mapping -> mapping.getHandlerMap().keySet().stream())
                .map(PathPattern::getPatternString)
                .filter(path -> !path.equals("/**"))
                .toList();
    }

    @Override
    public String contextPath() {
        return basePath;
    }

    @Override
    public PathPatternParser parser() {
        return context.containsBean(WEBFLUX_MAPPING)
                ? context.getBean(WEBFLUX_MAPPING, AbstractHandlerMapping.class).getPathPatternParser()
                : PathPatternParser.defaultInstance;
    }

    @Override
    public ConversionService conversions() {
        return context.containsBean("webFluxConversionService")
                ? context.getBean("webFluxConversionService", ConversionService.class)
                : ApplicationConversionService.getSharedInstance();
    }

    @Override
    public BeanTypes beanTypes() {
        return new BeanTypes(
                ReactiveCallerResolver.class,
                ReactiveKeyResolver.class,
                ReactiveCostResolver.class,
                ReactiveExemption.class,
                ReactiveRefusalWriter.class);
    }

    @Override
    public ReactiveSecurity security() {
        return security;
    }

    /** Actuator's own port is served by a child context, which inherits the application's filters. */
    boolean serves(ServerWebExchange exchange) {
        ApplicationContext serving = exchange.getApplicationContext();
        return serving == null
                || serving == context
                || !Objects.equals(serving.getId(), context.getId() + ":management");
    }

    /** A forwarded prefix becomes the context path, which controllers pass over but a gateway's routes do not. */
    RequestPath pathOf(ServerHttpRequest request) {
        RequestPath within =
                RequestPath.of(request.getPath().pathWithinApplication().value());
        String whole = request.getPath().value();
        return IS_GATEWAY
                        && whole.startsWith(basePath)
                        && !request.getPath().contextPath().value().equals(basePath)
                ? within.or(RequestPath.of(whole.substring(basePath.length())))
                : within;
    }

    /**
     * Asks WebFlux for a request's handler, which also applies its CORS rules to the exchange. Empty if there is none, or
     * if WebFlux would answer with an error such as 405 or 415.
     */
    Mono<RequestView.ChosenHandler> handlerOf(ScratchExchange exchange) {
        return Flux.fromIterable(handlerMappings.obtain())
                .concatMap(mapping -> mapping.getHandler(exchange))
                .next()
                .map(handler -> new RequestView.ChosenHandler(handler, patternOf(exchange)))
                .onErrorComplete();
    }

    /** A gateway's route that has no path predicate is known by its id. */
    private static @Nullable String patternOf(ServerWebExchange exchange) {
        Object pattern = exchange.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
        Object route = exchange.getAttribute(GATEWAY_ROUTE);
        if (pattern != null || route == null) {
            return Objects.toString(pattern, null);
        }
        String id = String.valueOf(new DirectFieldAccessor(route).getPropertyValue("id"));
        return id.equals(exchange.getAttribute(GATEWAY + ".gatewayPredicateMatchedPathRouteIdAttr"))
                ? exchange.getAttribute(GATEWAY + ".gatewayPredicateMatchedPathAttr")
                : id;
    }

    private <T> Stream<T> mappingsOf(Class<T> type) {
        return handlerMappings.obtain().stream().filter(type::isInstance).map(type::cast);
    }
}
