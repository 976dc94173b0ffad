package dev.ratelimit.spring.internal.method;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Brings annotated methods to the registry, and makes the interceptor of each. Thread-safe. */
public final class MethodLimiter {

    private static final Log LOG = LogFactory.getLog(MethodLimiter.class);

    final RateLimiter limiter;
    final PolicyRegistry registry;
    final Origins origins;
    final ConfigurableListableBeanFactory beans;

    private final MethodProxies proxies;
    private final Map<AnnotatedMethod, MethodInterceptor> interceptors = new ConcurrentHashMap<>();

    public MethodLimiter(
            RateLimiter limiter,
            PolicyRegistry registry,
            Origins origins,
            MethodProxies proxies,
            ConfigurableListableBeanFactory beans) {
        this.limiter = limiter;
        this.registry = registry;
        this.origins = origins;
        this.proxies = proxies;
        this.beans = beans;
    }

    /**
     * Registers all at once, so that the name of an inline policy does not depend on the order in which beans are made.
     *
     * @return the methods that proxies limit
     */
    List<AnnotatedMethod> registerKnown(List<AnnotatedMethod> handlers) {
        Set<AnnotatedMethod> served = Set.copyOf(handlers);
        List<AnnotatedMethod> methods = proxies.knownTypes().stream()
                .flatMap(type -> type.proxied().stream())
                .filter(method -> !served.contains(asHandler(method)))
                .toList();
        registry.register(Stream.concat(handlers.stream(), methods.stream()).toList());
        return methods;
    }

    /**
     * Checks a method's annotations, if that has not been done.
     *
     * @throws RateLimitConfigurationException if one cannot take effect
     */
    MethodInterceptor interceptorOf(AnnotatedMethod method) {
        MethodInterceptor known = interceptors.get(method);
        if (known != null) {
            return known;
        }
        // A handler mapping of the application's own may serve a bean that is no controller.
        if (registry.catalog().uses().containsKey(asHandler(method))) {
            return MethodInvocation::proceed;
        }
        if (!registry.catalog().uses().containsKey(method)) {
            registerKnown(List.of());
            // The web side looks up the beans that a key or a cost names.
            registry.handlersChanged();
        }
        LimitedMethod limited = new LimitedMethod(this, method);
        MethodInterceptor made = limited.returnType().interceptor(limited);
        if (interceptors.putIfAbsent(method, made) == null) {
            warnOfGaps(method, limited);
        }
        return made;
    }

    private void warnOfGaps(AnnotatedMethod method, LimitedMethod limited) {
        String location = method.location().name();
        if (origins.isReactive() && limited.returnType().adapter() == null && limited.needsRequest()) {
            LOG.warn(
                    location + ": on WebFlux only a method that returns Mono or Flux knows the request, so all calls"
                            + " count together. Return Mono or Flux, or give a key such as \"#userId\". If you want one count, set key = \"global\"");
        }
        SelfCalls.callerOf(method)
                .ifPresent(caller ->
                        LOG.warn(location + ": " + caller + "() calls it directly, which bypasses Spring's proxy and"
                                + " is not limited. Move the method to another bean"));
    }

    private static AnnotatedMethod asHandler(AnnotatedMethod method) {
        return new AnnotatedMethod(method.type(), method.method(), true);
    }
}
