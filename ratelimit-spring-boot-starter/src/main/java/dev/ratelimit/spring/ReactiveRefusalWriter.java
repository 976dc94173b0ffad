package dev.ratelimit.spring;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A {@link RefusalWriter} for WebFlux. It must not block. */
@FunctionalInterface
public interface ReactiveRefusalWriter {

    /** Sets the content type and writes the body. The status and the other headers are set already. */
    Mono<Void> write(Refusal refusal, ServerWebExchange exchange);
}
