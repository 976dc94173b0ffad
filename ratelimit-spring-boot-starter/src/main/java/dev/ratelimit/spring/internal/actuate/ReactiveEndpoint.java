package dev.ratelimit.spring.internal.actuate;

import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.http.ResponseCookie;
import org.springframework.web.filter.reactive.ServerWebExchangeContextFilter;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.ContextView;

/** The endpoint's paths on WebFlux. It needs a {@link ServerWebExchangeContextFilter}. */
@EndpointWebExtension(endpoint = RateLimitEndpoint.class)
public final class ReactiveEndpoint {

    private final EndpointRouter router;

    public ReactiveEndpoint(EndpointRouter router) {
        this.router = router;
    }

    @ReadOperation(produces = {EndpointRouter.V3, EndpointRouter.V2, "application/json", "text/html"})
    public Mono<WebEndpointResponse<Object>> read(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("GET", path, arguments);
    }

    @WriteOperation
    public Mono<WebEndpointResponse<Object>> write(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("POST", path, arguments);
    }

    @DeleteOperation
    public Mono<WebEndpointResponse<Object>> delete(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("DELETE", path, arguments);
    }

    /** The operations wait for Redis, so they leave the event loop. */
    private Mono<WebEndpointResponse<Object>> answer(String method, String[] path, Arguments arguments) {
        return Mono.deferContextual(context -> Mono.just(router.answer(
                        method,
                        List.of(path),
                        arguments,
                        new ReactiveExchange(
                                ServerWebExchangeContextFilter.getExchange(context)
                                        .orElseThrow(),
                                context))))
                .subscribeOn(Schedulers.boundedElastic());
    }

    private record ReactiveExchange(ServerWebExchange exchange, ContextView context) implements Exchange {

        @Override
        public @Nullable String header(String name) {
            return exchange.getRequest().getHeaders().getFirst(name);
        }

        @Override
        public @Nullable String cookie(String name) {
            org.springframework.http.HttpCookie cookie =
                    exchange.getRequest().getCookies().getFirst(name);
            return cookie == null ? null : cookie.getValue();
        }

        @Override
        public @Nullable Principal principal() {
            return exchange.getPrincipal().contextWrite(context).block();
        }

        @Override
        public @Nullable Object csrfToken() {
            Mono<?> token = exchange.getAttribute("org.springframework.security.web.server.csrf.CsrfToken");
            return token == null ? null : token.contextWrite(context).block();
        }

        @Override
        public void setHeader(String name, String value) {
            exchange.getResponse().getHeaders().set(name, value);
        }

        @Override
        public void addCookie(ResponseCookie cookie) {
            exchange.getResponse().addCookie(cookie);
        }
    }
}
