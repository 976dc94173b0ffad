package dev.ratelimit.spring;

import dev.ratelimit.Decision;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** {@link RateLimits} for WebFlux. Inject it. Thread-safe, and never blocks. */
public interface ReactiveRateLimits {

    /**
     * Reads where the request's caller stands with every limit of a policy, each by its own key. Spends nothing. It
     * fails with an {@link IllegalArgumentException} if there is no such policy.
     */
    Mono<Decision> usage(String policy, ServerWebExchange exchange);

    /** The request's costs, for a filter or a functional route. A controller declares a {@link Costs} parameter. */
    Costs costs(ServerWebExchange exchange);
}
