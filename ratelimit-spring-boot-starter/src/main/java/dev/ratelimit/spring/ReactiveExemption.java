package dev.ratelimit.spring;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** An {@link Exemption} for WebFlux. It must not block. */
@FunctionalInterface
public interface ReactiveExemption {

    /** Tells whether the request is exempt. If there is no answer, or the call fails, it is not. */
    Mono<Boolean> exempts(ServerWebExchange exchange);
}
