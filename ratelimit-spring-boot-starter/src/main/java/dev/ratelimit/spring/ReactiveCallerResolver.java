package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A {@link CallerResolver} for WebFlux. It must not block. */
@FunctionalInterface
public interface ReactiveCallerResolver {

    /** Returns the caller, or nothing to leave the request to the next resolver. */
    Mono<Caller> resolve(ServerWebExchange exchange);
}
