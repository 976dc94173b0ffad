package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.RestClientLimits;
import dev.ratelimit.spring.WebClientLimits;
import dev.ratelimit.spring.internal.client.RestClientInterceptors;
import dev.ratelimit.spring.internal.client.WebClientFilters;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.config.WebSide;
import dev.ratelimit.spring.internal.method.GraphQlRefusals;
import dev.ratelimit.spring.internal.method.GraphQlRequests;
import dev.ratelimit.spring.internal.method.MethodChecks;
import dev.ratelimit.spring.internal.method.MethodLimiter;
import dev.ratelimit.spring.internal.method.MethodProxies;
import dev.ratelimit.spring.internal.method.Origins;
import dev.ratelimit.spring.internal.method.Principals;
import dev.ratelimit.spring.internal.method.ReactiveOrigins;
import dev.ratelimit.spring.internal.method.ServletOrigins;
import dev.ratelimit.spring.internal.security.SpringPrincipals;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Limits on bean methods and outgoing calls. */
@Configuration(proxyBeanMethods = false)
final class MethodConfiguration {

    private static final String SECURITY = "org.springframework.security.core.context.SecurityContextHolder";

    /** It reads the one property itself, since a post-processor must not ask for other beans. */
    @Bean("dev.ratelimit.methodProxies")
    static MethodProxies methodProxies(ConfigurableListableBeanFactory beans, Environment environment) {
        String enabled = environment.getProperty("ratelimit.enabled", "true");
        return new MethodProxies(beans, !enabled.strip().matches("(?i)false|no|off|0"));
    }

    @Bean("dev.ratelimit.methodLimiter")
    MethodLimiter methodLimiter(
            RateLimiter limiter,
            PolicyRegistry policies,
            MethodProxies proxies,
            ConfigurableListableBeanFactory beans) {
        return new MethodLimiter(limiter, policies, origins(beans), proxies, beans);
    }

    /** Declared before the registry, as all of an imported class's beans are, so its checks come first. */
    @Bean("dev.ratelimit.methodChecks")
    @Lazy(false)
    MethodChecks methodChecks(
            ConfigurableListableBeanFactory beans,
            MethodProxies proxies,
            MethodLimiter limiter,
            ObjectProvider<WebSide> web) {
        return new MethodChecks(beans, proxies, limiter, web);
    }

    private static Origins origins(ConfigurableListableBeanFactory beans) {
        Principals principals = ClassUtils.isPresent(SECURITY, beans.getBeanClassLoader())
                ? new SpringPrincipals(beans)
                : Principals.NONE;
        if (beans.containsBean("dev.ratelimit.servletLimiter")) {
            return new ServletOrigins(principals, beans);
        }
        return beans.containsBean("dev.ratelimit.reactiveLimiter")
                ? new ReactiveOrigins(principals, beans)
                : new Origins(principals);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.http.client.ClientHttpRequestInterceptor")
    static final class WithRestClient {

        @Bean("dev.ratelimit.restClientLimits")
        RestClientLimits restClientLimits(RateLimiter limiter, PolicyRegistry policies) {
            return new RestClientInterceptors(limiter, policies);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.web.reactive.function.client.WebClient")
    static final class WithWebClient {

        @Bean("dev.ratelimit.webClientLimits")
        WebClientLimits webClientLimits(RateLimiter limiter, PolicyRegistry policies) {
            return new WebClientFilters(limiter, policies);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.graphql.execution.DataFetcherExceptionResolver")
    static final class WithGraphQl {

        @Bean("dev.ratelimit.graphQlRefusals")
        GraphQlRefusals graphQlRefusals(PolicyRegistry policies) {
            return new GraphQlRefusals(policies);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.graphql.server.WebGraphQlInterceptor")
    static final class WithGraphQlOnServlets {

        @Bean("dev.ratelimit.graphQlRequests")
        GraphQlRequests graphQlRequests() {
            return new GraphQlRequests();
        }
    }
}
