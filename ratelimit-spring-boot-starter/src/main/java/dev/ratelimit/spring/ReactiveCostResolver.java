package dev.ratelimit.spring;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A {@link CostResolver} for WebFlux. It must not block. */
@FunctionalInterface
public interface ReactiveCostResolver {

    /** Returns the cost. If there is none, it is below 1, or the call fails, the fixed cost applies or else a 400. */
    Mono<Long> resolve(ServerWebExchange exchange);
}
