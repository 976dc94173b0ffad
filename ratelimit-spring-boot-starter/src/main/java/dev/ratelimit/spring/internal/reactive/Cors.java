package dev.ratelimit.spring.internal.reactive;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.handler.DefaultWebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Lets a browser read a refusal wherever the application's own CORS rules would let it read a success. */
final class Cors {

    private final WebFluxStack stack;

    /** The application's CORS filters outside of Spring Security. */
    private final List<CorsWebFilter> filters;

    Cors(WebFluxStack stack, ListableBeanFactory beans) {
        this.stack = stack;
        this.filters = beans.getBeanProvider(WebFilter.class)
                .orderedStream()
                .filter(CorsWebFilter.class::isInstance)
                .map(CorsWebFilter.class::cast)
                .toList();
    }

    /** Runs the CORS rules that the refused request will not reach: the filters', and then the handler's or the route's. */
    Mono<Void> allowReading(ReactiveView view) {
        HttpHeaders headers = view.exchange.getResponse().getHeaders();
        if (view.exchange.getRequest().getHeaders().getOrigin() == null
                || headers.getAccessControlAllowOrigin() != null) {
            return Mono.empty();
        }
        return view.body
                .lend(view.exchange, lent -> {
                    ScratchExchange scratch = new ScratchExchange(lent);
                    return stack.security()
                            .corsFilters(scratch)
                            .concatWith(Flux.fromIterable(filters))
                            .collectList()
                            .flatMap(all -> new DefaultWebFilterChain(
                                            same -> stack.handlerOf(scratch).then(), all)
                                    .filter(scratch))
                            .thenReturn(scratch.getResponse().getHeaders());
                })
                .doOnNext(found -> found.forEach((name, values) -> {
                    if (name.equalsIgnoreCase(HttpHeaders.VARY)
                            || StringUtils.startsWithIgnoreCase(name, "Access-Control-")) {
                        headers.put(
                                name,
                                Stream.concat(Headers.lines(headers, name).stream(), values.stream())
                                        .distinct()
                                        .collect(Collectors.toCollection(ArrayList::new)));
                    }
                }))
                .onErrorComplete()
                .then();
    }
}
