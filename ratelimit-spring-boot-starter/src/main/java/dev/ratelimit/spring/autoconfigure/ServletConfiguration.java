package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.security.SignInListener;
import dev.ratelimit.spring.internal.security.SpringServletSecurity;
import dev.ratelimit.spring.internal.servlet.AfterAuthenticationFilter;
import dev.ratelimit.spring.internal.servlet.BeforeAuthenticationFilter;
import dev.ratelimit.spring.internal.servlet.EagerDispatchers;
import dev.ratelimit.spring.internal.servlet.MvcExtensions;
import dev.ratelimit.spring.internal.servlet.MvcStack;
import dev.ratelimit.spring.internal.servlet.ServletLimiter;
import dev.ratelimit.spring.internal.servlet.ServletSecurity;
import jakarta.servlet.DispatcherType;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.web.servlet.FilterRegistration;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;

/** The two servlet filters, and what they need. */
@Configuration(proxyBeanMethods = false)
final class ServletConfiguration {

    private static final String SECURITY = "org.springframework.security.web.SecurityFilterChain";

    /** Boot's constant for it is in another package in each major version. */
    private static final int DEFAULT_SECURITY_ORDER = -100;

    @Bean("dev.ratelimit.eagerDispatchers")
    static EagerDispatchers eagerDispatchers() {
        return new EagerDispatchers();
    }

    @Bean("dev.ratelimit.webStack")
    MvcStack webStack(ConfigurableApplicationContext context, ServletSecurity security) {
        return new MvcStack(context, security);
    }

    @Bean("dev.ratelimit.servletLimiter")
    ServletLimiter servletLimiter(
            RateLimiter limiter,
            HttpLimiter http,
            CurrentRules rules,
            MvcStack stack,
            ApplicationContext context,
            RateLimitAutoConfiguration.Settings settings) {
        return new ServletLimiter(
                limiter, http, rules, stack, context, settings.properties().maxBodyBytes());
    }

    @Bean("dev.ratelimit.mvcExtensions")
    MvcExtensions mvcExtensions(ObjectProvider<ServletLimiter> limiter) {
        return new MvcExtensions(limiter);
    }

    @Bean("dev.ratelimit.beforeAuthenticationFilter")
    FilterRegistrationBean<BeforeAuthenticationFilter> beforeAuthenticationFilter(
            ServletLimiter limiter, Environment environment) {
        FilterRegistrationBean<BeforeAuthenticationFilter> filter =
                new FilterRegistrationBean<>(new BeforeAuthenticationFilter(limiter));
        int security = environment.getProperty("spring.security.filter.order", Integer.class, DEFAULT_SECURITY_ORDER);
        filter.setOrder(Math.max(security, Ordered.HIGHEST_PRECEDENCE + 1) - 1);
        filter.setDispatcherTypes(
                DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC, DispatcherType.ERROR);
        return filter;
    }

    /** A plain bean, not a registration: only so does it follow the application's own filters of the default order. */
    @Bean("dev.ratelimit.afterAuthenticationFilter")
    @FilterRegistration(dispatcherTypes = {DispatcherType.REQUEST, DispatcherType.FORWARD})
    AfterAuthenticationFilter afterAuthenticationFilter(ServletLimiter limiter) {
        return new AfterAuthenticationFilter(limiter);
    }

    @Bean("dev.ratelimit.security")
    @ConditionalOnMissingClass(SECURITY)
    ServletSecurity noSecurity() {
        return ServletSecurity.NONE;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = SECURITY)
    static final class WithSpringSecurity {
        @Bean("dev.ratelimit.springSecurity")
        ServletSecurity springSecurity(ListableBeanFactory beans) {
            return new SpringServletSecurity(beans);
        }

        @Bean("dev.ratelimit.signInListener")
        SignInListener signInListener() {
            return new SignInListener();
        }
    }
}
