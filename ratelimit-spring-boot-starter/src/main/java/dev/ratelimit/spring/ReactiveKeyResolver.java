package dev.ratelimit.spring;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A {@link KeyResolver} for WebFlux. It must not block. */
@FunctionalInterface
public interface ReactiveKeyResolver {

    /** Returns the key. If there is none, or the call fails, the limit's {@code on-missing-key} applies. */
    Mono<String> resolve(ServerWebExchange exchange);
}
