package dev.ratelimit.spring.internal.reactive;

import static dev.ratelimit.spring.internal.reactive.PendingFact.withFacts;

import dev.ratelimit.spring.internal.http.HttpLimiter.Phase;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.policy.Stage;
import org.springframework.core.Ordered;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;

/**
 * Applies the limits of a handler that a gateway's {@code forward:} route leads to. Such a forward passes no filter, but
 * it asks the handler mappings again. This one answers only with a refusal.
 */
public final class GatewayForwards implements HandlerMapping, Ordered {

    private final ReactiveLimiter limiter;

    public GatewayForwards(ReactiveLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public Mono<Object> getHandler(ServerWebExchange exchange) {
        LimitedRequest request = LimitedRequest.of(exchange);
        if (request == null
                || exchange instanceof ScratchExchange
                || exchange.getAttribute(WebFluxStack.GATEWAY_ROUTE) == null) {
            return Mono.empty();
        }
        return Mono.deferContextual(context -> {
            ReactiveView view = request.look(exchange, context);
            return decide(request, Stage.BEFORE_AUTHENTICATION, view)
                    .switchIfEmpty(decide(request, Stage.AFTER_AUTHENTICATION, view))
                    .map(refusal -> (WebHandler) same -> limiter.refuse(refusal, request, view));
        });
    }

    private Mono<RefusalResponse> decide(LimitedRequest request, Stage stage, ReactiveView view) {
        return Mono.defer(() -> withFacts(() -> limiter.decide(
                request,
                Phase.of(stage),
                request.state().withoutRepeats(request.rules.match(stage, view), view),
                view)));
    }
}
