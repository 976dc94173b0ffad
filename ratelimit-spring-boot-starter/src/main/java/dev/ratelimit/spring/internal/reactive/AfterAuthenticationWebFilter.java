package dev.ratelimit.spring.internal.reactive;

import static dev.ratelimit.spring.internal.reactive.PendingFact.withFacts;

import dev.ratelimit.spring.internal.http.HttpLimiter.Phase;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.Preflights;
import dev.ratelimit.spring.internal.policy.Stage;
import java.net.URI;
import java.util.List;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** The last filter, which knows the caller however the application signed it in. It gathers every remaining policy into one decision. */
public final class AfterAuthenticationWebFilter implements WebFilter, Ordered {

    private final ReactiveLimiter limiter;

    public AfterAuthenticationWebFilter(ReactiveLimiter limiter) {
        this.limiter = limiter;
    }

    /** It follows the application's own filters of this order, since their beans are registered first. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        LimitedRequest request = LimitedRequest.of(exchange);
        if (request == null) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> {
            ReactiveView view = request.arriveAt(exchange, context);
            return withFacts(() -> limit(request, view, request.rules.match(Stage.AFTER_AUTHENTICATION, view), chain));
        });
    }

    private Mono<Void> limit(LimitedRequest request, ReactiveView view, List<Match> matches, WebFilterChain chain) {
        if (matches.isEmpty() && !request.hasState()) {
            return chain.filter(view.body.passOn(view.exchange));
        }
        request.state().reachHandler(view);
        if (Preflights.isFree(view)) {
            // WebFlux answers it from the CORS rules, and may need the query to find the handler whose rules apply.
            URI whole = view.exchange.getAttribute(BeforeAuthenticationWebFilter.UNSTRIPPED_URI);
            return chain.filter(
                    whole == null
                            ? view.exchange
                            : view.exchange
                                    .mutate()
                                    .request(stripped -> stripped.uri(whole))
                                    .build());
        }
        return limiter.admit(
                request,
                Phase.AFTER_AUTHENTICATION,
                matches,
                view,
                () -> chain.filter(readably(request, view.body.passOn(view.exchange))));
    }

    /** By asking for compression, a client could make a backend hide the final cost in its response. */
    private static ServerWebExchange readably(LimitedRequest request, ServerWebExchange exchange) {
        return request.state().charges().readsResponseBody()
                ? exchange.mutate()
                        .request(own -> own.headers(headers -> headers.set(HttpHeaders.ACCEPT_ENCODING, "identity")))
                        .build()
                : exchange;
    }
}
