package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.CostResolver;
import dev.ratelimit.spring.Exemption;
import dev.ratelimit.spring.KeyResolver;
import dev.ratelimit.spring.RefusalWriter;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.http.WebStack;
import jakarta.servlet.http.HttpServletMapping;
import jakarta.servlet.http.HttpServletRequest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.web.servlet.ServletContextInitializerBeans;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.core.convert.ConversionService;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.Mapping;
import org.springframework.web.context.ConfigurableWebApplicationContext;
import org.springframework.web.context.WebApplicationContext;
import org.springframework.web.context.support.ServletConfigPropertySource;
import org.springframework.web.context.support.StandardServletEnvironment;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.function.support.RouterFunctionMapping;
import org.springframework.web.servlet.handler.AbstractHandlerMapping;
import org.springframework.web.servlet.handler.AbstractUrlHandlerMapping;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;
import org.springframework.web.util.pattern.PathPatternParser;

/** The application's {@code DispatcherServlet}s and their handlers. One with a context of its own starts late. */
public final class MvcStack implements WebStack, ApplicationListener<ContextRefreshedEvent> {

    /** The mapping that has the application's path settings. Actuator has mappings of the same class. */
    private static final String MVC_MAPPING = "requestMappingHandlerMapping";

    /** One context's handler mappings, in their order. */
    private record Dispatcher(ConfigurableListableBeanFactory beans, List<HandlerMapping> mappings) {

        static Dispatcher of(ConfigurableListableBeanFactory beans) {
            List<HandlerMapping> mappings =
                    new ArrayList<>(BeanFactoryUtils.beansOfTypeIncludingAncestors(beans, HandlerMapping.class)
                            .values());
            AnnotationAwareOrderComparator.sort(mappings);
            return new Dispatcher(beans, mappings);
        }

        /** Spring Data REST holds its mappings inside another. */
        Stream<?> flattened() {
            return mappings.stream()
                    .flatMap(mapping -> mapping instanceof Iterable<?> parts
                            ? StreamSupport.stream(parts.spliterator(), false)
                            : Stream.of(mapping));
        }
    }

    /**
     * The registered servlets.
     *
     * @param dispatchers the name of each {@code DispatcherServlet}'s dispatcher, by the servlet's name
     * @param otherPaths the patterns of all other servlets
     */
    private record Servlets(Map<String, String> dispatchers, List<String> otherPaths) {}

    private final ConfigurableApplicationContext context;
    private final ServletSecurity security;
    private final Map<String, Dispatcher> dispatchers = new ConcurrentSkipListMap<>();
    private final SingletonSupplier<Servlets> servlets = SingletonSupplier.of(this::findServlets);

    public MvcStack(ConfigurableApplicationContext context, ServletSecurity security) {
        this.context = context;
        this.security = security;
    }

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        // Not every context tells its servlet, but each has the servlet's parameters.
        if (event.getApplicationContext() instanceof ConfigurableWebApplicationContext child
                && child.getEnvironment()
                                .getPropertySources()
                                .get(StandardServletEnvironment.SERVLET_CONFIG_PROPERTY_SOURCE_NAME)
                        instanceof ServletConfigPropertySource servlet
                && !child.equals(context)) {
            dispatchers.put(servlet.getSource().getServletName(), Dispatcher.of(child.getBeanFactory()));
            context.getBean(PolicyRegistry.class).handlersChanged();
        }
    }

    @Override
    public Map<String, List<Mapping>> mappings() {
        servlets.obtain();
        Map<String, List<Mapping>> all = new LinkedHashMap<>();
        dispatchers.forEach((name, dispatcher) -> all.put(
                name,
                dispatcher
                        .flattened()
                        .filter(RequestMappingInfoHandlerMapping.class::isInstance)
                        .flatMap(mapping -> ((RequestMappingInfoHandlerMapping) mapping)
                                .getHandlerMethods().entrySet().stream()
                                        .sorted(Comparator.comparing(
                                                entry -> entry.getValue().toString())))
                        .map(entry -> Mapping.of(
                                entry.getKey().getPatternValues(),
                                entry.getKey().getMethodsCondition().getMethods(),
                                entry.getValue(),
                                dispatcher.beans()))
                        .toList()));
        return all;
    }

    @Override
    public boolean expectsMoreHandlers() {
        return !dispatchers.keySet().containsAll(servlets.obtain().dispatchers().values());
    }

    @Override
    public boolean hasUnlistedRoutes() {
        return dispatchers.values().stream()
                .flatMap(Dispatcher::flattened)
                .anyMatch(mapping ->
                        mapping instanceof RouterFunctionMapping router && router.getRouterFunction() != null);
    }

    /** The mapping of static resources for everything says nothing of what exists. */
    @Override
    public List<String> otherPaths() {
        Stream<String> byUrl = dispatchers.values().stream()
                .flatMap(Dispatcher::flattened)
                .flatMap(mapping -> mapping instanceof AbstractUrlHandlerMapping urls
                        ? urls.getHandlerMap().keySet().stream()
                        : Stream.empty())
                .filter(path -> !path.equals("/**"));
        return Stream.concat(byUrl, servlets.obtain().otherPaths().stream()).toList();
    }

    @Override
    public String contextPath() {
        return WebStack.prefix(context.getEnvironment().getProperty("server.servlet.context-path", ""));
    }

    @Override
    public PathPatternParser parser() {
        return context.containsBean(MVC_MAPPING)
                ? requireNonNullElse(
                        context.getBean(MVC_MAPPING, AbstractHandlerMapping.class)
                                .getPatternParser(),
                        PathPatternParser.defaultInstance)
                : PathPatternParser.defaultInstance;
    }

    @Override
    public ConversionService conversions() {
        return context.containsBean("mvcConversionService")
                ? context.getBean("mvcConversionService", ConversionService.class)
                : ApplicationConversionService.getSharedInstance();
    }

    @Override
    public BeanTypes beanTypes() {
        return new BeanTypes(
                CallerResolver.class, KeyResolver.class, CostResolver.class, Exemption.class, RefusalWriter.class);
    }

    @Override
    public ServletSecurity security() {
        return security;
    }

    /** MockMvc's request names no servlet. */
    @Nullable
    String dispatcherOf(HttpServletRequest request) {
        Map<String, String> known = servlets.obtain().dispatchers();
        HttpServletMapping mapping = known.isEmpty() ? null : request.getHttpServletMapping();
        return mapping == null || !StringUtils.hasLength(mapping.getServletName())
                ? MAIN
                : known.get(mapping.getServletName());
    }

    /**
     * Asks Spring MVC for a request's handler, which leaves attributes on the request.
     *
     * @return null if there is none, or if Spring MVC would answer with an error such as 405 or 415
     */
    @Nullable
    HandlerExecutionChain handlerOf(ScratchRequest request) {
        String name = dispatcherOf(request);
        Dispatcher dispatcher = name == null ? null : dispatchers.get(name);
        try {
            ServletRequestPathUtils.parseAndCache(request);
            for (HandlerMapping mapping : dispatcher == null ? List.<HandlerMapping>of() : dispatcher.mappings()) {
                HandlerExecutionChain chain = mapping.getHandler(request);
                if (chain != null) {
                    return chain;
                }
            }
            return null;
        } catch (Exception noHandler) {
            return null;
        }
    }

    private Servlets findServlets() {
        dispatchers.put(MAIN, Dispatcher.of(context.getBeanFactory()));
        Servlets found = new Servlets(new HashMap<>(), new ArrayList<>());
        for (Object initializer : new ServletContextInitializerBeans(context.getBeanFactory())) {
            if (initializer instanceof ServletRegistrationBean<?> registration && registration.isEnabled()) {
                if (registration.getServlet() instanceof DispatcherServlet servlet) {
                    found.dispatchers()
                            .put(registration.getServletName(), dispatcherName(registration.getServletName(), servlet));
                }
                registration.getUrlMappings().stream()
                        .filter(path -> !(registration.getServlet() instanceof DispatcherServlet) || path.length() > 2)
                        .forEach(path -> found.otherPaths()
                                .add(
                                        path.startsWith("*") || path.equals("/")
                                                ? "/**"
                                                : path.replaceFirst("/\\*$", "/**")));
            }
        }
        return found;
    }

    private String dispatcherName(String name, DispatcherServlet servlet) {
        WebApplicationContext own = servlet.getWebApplicationContext();
        if (context.equals(own)) {
            return MAIN;
        }
        if (own instanceof ConfigurableApplicationContext started && started.isActive()) {
            dispatchers.putIfAbsent(name, Dispatcher.of(started.getBeanFactory()));
        }
        return name;
    }
}
