package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.Decision;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.http.SignIn;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.RequestRoute;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.ErrorResponse;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** One request, from the moment that the server hands it over until it has been settled. */
public final class LimitedRequest implements CurrentRoute.Finder {

    private static final String ATTRIBUTE = LimitedRequest.class.getName();

    /** The policies in effect when it came, so that a change never shows it half of each. */
    final HttpRules rules;

    final ReactiveConnection connection;
    final WatchedResponse response;
    final ResponseHeaders headers;

    private final ReactiveLimiter limiter;
    private final Queue<Mono<Void>> cleanUps = new ConcurrentLinkedQueue<>();
    private @Nullable RequestState state;
    private volatile @Nullable ReactiveView latest;
    private volatile @Nullable ReplayableBody readBody;

    /** The status that it was settled with. */
    private volatile @Nullable Integer outcome;

    LimitedRequest(ReactiveLimiter limiter, ServerHttpRequest request, ServerHttpResponse response) {
        this.limiter = limiter;
        this.rules = limiter.rules();
        this.connection = new ReactiveConnection(request);
        this.response = WatchedResponse.of(response);
        this.headers = new ResponseHeaders(request, response);
    }

    /** Returns null if the exchange is not one of the application's server. */
    public static @Nullable LimitedRequest of(ServerWebExchange exchange) {
        return exchange.getAttribute(ATTRIBUTE);
    }

    /** Returns null outside of a request. */
    public static @Nullable LimitedRequest in(ContextView context) {
        return context.getOrDefault(CurrentRoute.Finder.class, null);
    }

    /** The route that WebFlux has chosen, for the decisions of limited methods. */
    @Override
    public @Nullable RequestRoute find() {
        ReactiveView view = latest;
        return view == null
                ? null
                : RequestRoute.chosen(
                        view.method(), view.exchange.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE));
    }

    /** Takes the outcome of its authentication. */
    public SignIn signIn() {
        return state().signIn();
    }

    /** Notes an exchange that knows who signed in, since the request may be denied before it comes to the last filter. */
    public void authenticatedIn(ServerWebExchange exchange, ContextView context) {
        if (!state().hasReachedHandler()) {
            arriveAt(exchange, context);
        }
    }

    /** Runs the work with this request in its context, and settles it however the work ends. */
    Mono<Void> enclose(Supplier<Mono<Void>> work) {
        return Mono.usingWhen(
                        Mono.just(this),
                        same -> work.get(),
                        same -> end(response.status()),
                        (same, failure) -> end(
                                response.isCommitted()
                                        ? response.status()
                                        : failure instanceof ErrorResponse error
                                                ? error.getStatusCode().value()
                                                : 500),
                        // A client that hangs up before the answer has earned no refund.
                        same -> end(response.isCommitted() ? response.status() : RequestState.NO_STATUS))
                .contextWrite(context -> context.put(CurrentRoute.Finder.class, this));
    }

    /** The request as a filter sees it. */
    ReactiveView arriveAt(ServerWebExchange exchange, ContextView context) {
        ReactiveView earlier = latest;
        if (earlier == null) {
            exchange.getAttributes().put(ATTRIBUTE, this);
        } else if (earlier.body.wasRead()) {
            readBody = earlier.body;
        }
        ReactiveView view = new ReactiveView(
                limiter, this, exchange, context, new ReplayableBody(limiter, this, exchange.getRequest()));
        latest = view;
        return view;
    }

    /** The innermost filter's view so far; null before the first. */
    @Nullable
    ReactiveView latest() {
        return latest;
    }

    /** A view for the application's own questions. It has only as much of the body as a filter has read. */
    ReactiveView look(ServerWebExchange exchange, ContextView context) {
        ReactiveView filter = latest;
        ReplayableBody body = filter != null && filter.body.wasRead() ? filter.body : readBody;
        if (body == null) {
            body = new ReplayableBody(limiter, this, exchange.getRequest());
            var unused = body.passOn(exchange);
        }
        return new ReactiveView(limiter, this, exchange, context, body);
    }

    synchronized RequestState state() {
        if (state == null) {
            state = new RequestState(rules);
        }
        return state;
    }

    synchronized boolean hasState() {
        return state != null;
    }

    /** Notes a decision, and sets the headers. Returns null if it admits the request. */
    @Nullable
    RefusalResponse record(HttpLimiter.Phase phase, ClaimList claims, Decision decision) {
        RefusalResponse answer = HttpLimiter.record(state(), phase, claims, decision);
        Integer ended = outcome;
        if (ended == null) {
            headers.describe(state());
            watchResponseFor(decision);
        } else {
            // The client left just as the answer came, so nothing else will free this slot.
            var unused = state().settle(ended, name -> null);
        }
        return answer;
    }

    /** So that a client which has the response that starts its ban finds the ban in force. */
    void countOffencesBeforeCommit() {
        if (rules.hasBanRules()) {
            response.beforeCommit(() -> Mono.defer(() -> resumedAfter(state().countOffences(response.status()))));
        }
    }

    void atEnd(Mono<Void> cleanUp) {
        cleanUps.add(cleanUp);
    }

    private void watchResponseFor(Decision decision) {
        if (!decision.permit().needsSettlement()) {
            return;
        }
        if (state().charges().observesResponseBody()) {
            response.showBodyTo(state().charges());
        }
        if (state().holdsReservations()) {
            response.beforeLastByte(
                    () -> resumedAfter(state().settleEarly(response.status(), response.getHeaders()::getFirst)));
        }
    }

    private Mono<Void> end(int status) {
        outcome = status;
        return cleanUps.isEmpty()
                ? settle(status)
                : settle(status).thenMany(Flux.concat(cleanUps)).then();
    }

    /** Completes when the store has answered. Only the first call has an effect. */
    private Mono<Void> settle(int status) {
        if (!hasState() || !state().needsSettlement()) {
            return Mono.empty();
        }
        return resumedAfter(state().settle(status, response.getHeaders()::getFirst));
    }

    private Mono<Void> resumedAfter(CompletableFuture<Void> settled) {
        return settled.isDone()
                ? Mono.empty()
                : Mono.fromFuture(settled.thenRunAsync(() -> {}, connection::resume), true)
                        .onErrorComplete();
    }
}
