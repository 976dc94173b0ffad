package dev.ratelimit.spring.internal.reactive;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Mono;

/** Keeps attributes, the status and response headers to itself, so that asking WebFlux about a request leaves no trace. */
final class ScratchExchange extends ServerWebExchangeDecorator {

    private final Map<String, Object> attributes;
    private final ServerHttpResponse response;

    ScratchExchange(ServerWebExchange exchange) {
        super(exchange);
        attributes = new ConcurrentHashMap<>(exchange.getAttributes());
        // A handler mapping would note its pattern there.
        attributes.remove(ServerRequestObservationContext.CURRENT_OBSERVATION_CONTEXT_ATTRIBUTE);
        HttpHeaders headers = new HttpHeaders();
        response = new ServerHttpResponseDecorator(exchange.getResponse()) {
            @Override
            public HttpHeaders getHeaders() {
                return headers;
            }

            @Override
            public boolean setStatusCode(@Nullable HttpStatusCode status) {
                return true;
            }

            @Override
            public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                return WatchedResponse.discard(body);
            }

            @Override
            public Mono<Void> setComplete() {
                return Mono.empty();
            }
        };
    }

    @Override
    public Map<String, Object> getAttributes() {
        return attributes;
    }

    @Override
    public ServerHttpResponse getResponse() {
        return response;
    }
}
