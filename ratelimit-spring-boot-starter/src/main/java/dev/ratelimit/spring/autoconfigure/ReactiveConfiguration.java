package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.reactive.AfterAuthenticationWebFilter;
import dev.ratelimit.spring.internal.reactive.BeforeAuthenticationWebFilter;
import dev.ratelimit.spring.internal.reactive.CostsArgument;
import dev.ratelimit.spring.internal.reactive.GatewayForwards;
import dev.ratelimit.spring.internal.reactive.ReactiveLimiter;
import dev.ratelimit.spring.internal.reactive.ReactiveSecurity;
import dev.ratelimit.spring.internal.reactive.RequestLifecycle;
import dev.ratelimit.spring.internal.reactive.WebFluxStack;
import dev.ratelimit.spring.internal.security.SpringReactiveSecurity;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The WebFlux filters, and what they need. */
@Configuration(proxyBeanMethods = false)
final class ReactiveConfiguration {

    private static final String SECURITY = "org.springframework.security.web.server.SecurityWebFilterChain";

    @Bean("dev.ratelimit.webStack")
    WebFluxStack webStack(ConfigurableApplicationContext context, ReactiveSecurity security) {
        return new WebFluxStack(context, security);
    }

    @Bean("dev.ratelimit.reactiveLimiter")
    ReactiveLimiter reactiveLimiter(
            RateLimiter limiter,
            HttpLimiter http,
            CurrentRules rules,
            WebFluxStack stack,
            ApplicationContext context,
            RateLimitAutoConfiguration.Settings settings) {
        return new ReactiveLimiter(
                limiter, http, rules, stack, context, settings.properties().maxBodyBytes());
    }

    @Bean("dev.ratelimit.costsArgument")
    CostsArgument costsArgument() {
        return new CostsArgument();
    }

    @Bean("dev.ratelimit.requestLifecycle")
    RequestLifecycle requestLifecycle(ReactiveLimiter limiter) {
        return new RequestLifecycle(limiter);
    }

    @Bean("dev.ratelimit.beforeAuthenticationFilter")
    BeforeAuthenticationWebFilter beforeAuthenticationFilter(ReactiveLimiter limiter) {
        return new BeforeAuthenticationWebFilter(limiter);
    }

    @Bean("dev.ratelimit.afterAuthenticationFilter")
    AfterAuthenticationWebFilter afterAuthenticationFilter(ReactiveLimiter limiter) {
        return new AfterAuthenticationWebFilter(limiter);
    }

    @Bean("dev.ratelimit.gatewayForwards")
    @ConditionalOnClass(name = WebFluxStack.GATEWAY)
    GatewayForwards gatewayForwards(ReactiveLimiter limiter) {
        return new GatewayForwards(limiter);
    }

    @Bean("dev.ratelimit.security")
    @ConditionalOnMissingClass(SECURITY)
    ReactiveSecurity noSecurity() {
        return ReactiveSecurity.NONE;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = SECURITY)
    static final class WithSpringSecurity {

        @Bean("dev.ratelimit.springSecurity")
        SpringReactiveSecurity springSecurity(ListableBeanFactory beans) {
            return new SpringReactiveSecurity(beans);
        }
    }
}
