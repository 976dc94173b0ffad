package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.Costs;
import org.springframework.core.MethodParameter;
import org.springframework.web.reactive.BindingContext;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.reactive.result.method.SyncHandlerMethodArgumentResolver;
import org.springframework.web.reactive.result.method.annotation.ArgumentResolverConfigurer;
import org.springframework.web.server.ServerWebExchange;

/** Gives a handler its {@link Costs}. */
public final class CostsArgument implements WebFluxConfigurer, SyncHandlerMethodArgumentResolver {

    @Override
    public void configureArgumentResolvers(ArgumentResolverConfigurer resolvers) {
        resolvers.addCustomResolver(this);
    }

    @Override
    public boolean supportsParameter(MethodParameter parameter) {
        return parameter.getParameterType() == Costs.class;
    }

    @Override
    public Costs resolveArgumentValue(MethodParameter parameter, BindingContext binding, ServerWebExchange exchange) {
        LimitedRequest request = LimitedRequest.of(exchange);
        return request == null ? Costs.NONE : request.state().costs();
    }
}
