package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.container.TomcatPeerCustomizer;
import dev.ratelimit.spring.internal.http.ClientAddresses;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.WebStack;
import dev.ratelimit.spring.internal.openapi.OpenApiLimits;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** What both web stacks share. Each adds its {@link WebStack}. */
@Configuration(proxyBeanMethods = false)
final class WebConfiguration {

    @Bean("dev.ratelimit.httpRules")
    CurrentRules httpRules(WebStack stack, ListableBeanFactory beans, Environment environment) {
        return new CurrentRules(stack, beans, environment);
    }

    @Bean("dev.ratelimit.clientAddresses")
    ClientAddresses clientAddresses(RateLimitAutoConfiguration.Settings settings) {
        return new ClientAddresses(
                settings.properties().trustedProxies(), settings.properties().clientAddressHeader());
    }

    @Bean("dev.ratelimit.httpLimiter")
    HttpLimiter httpLimiter(ClientAddresses addresses, RateLimiter limiter) {
        return new HttpLimiter(addresses, limiter.overrides());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {"org.apache.catalina.Valve", "org.springframework.boot.web.server.WebServerFactoryCustomizer"})
    static final class WithTomcat {
        @Bean("dev.ratelimit.tomcatPeers")
        TomcatPeerCustomizer tomcatPeers(ClientAddresses addresses) {
            return new TomcatPeerCustomizer(addresses.header());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springdoc.core.customizers.GlobalOpenApiCustomizer")
    static final class WithSpringdoc {
        @Bean("dev.ratelimit.openApi")
        OpenApiLimits openApi(CurrentRules rules) {
            return new OpenApiLimits(rules);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint")
    @Import(EndpointConfiguration.class)
    static final class WithActuator {}
}
