package dev.ratelimit.spring.internal.reactive;

import static dev.ratelimit.spring.internal.reactive.PendingFact.withFacts;
import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.StaleCredentials;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpLimiter.Phase;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.Preflights;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RouteFinder;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.Stage;
import java.net.URI;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The filter ahead of Spring Security. It sets request ids, applies the policies that guard authentication, and watches for denials. */
public final class BeforeAuthenticationWebFilter implements WebFilter, Ordered {

    /** The exchange attribute that holds a stripped preflight's whole URI. */
    static final String UNSTRIPPED_URI = BeforeAuthenticationWebFilter.class.getName() + ".uri";

    private static final int SECURITY_ORDER = -100;

    private final ReactiveLimiter limiter;

    public BeforeAuthenticationWebFilter(ReactiveLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public int getOrder() {
        return SECURITY_ORDER - 1;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!limiter.stack.serves(exchange)) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> {
            LimitedRequest request = LimitedRequest.in(context);
            if (request == null) {
                return encloseHere(exchange, chain);
            }
            ReactiveView view = request.arriveAt(exchange, context);
            return Mono.defer(() -> withFacts(
                            () -> guard(request, view, limiter.http.firstMatches(request.rules, view), chain)))
                    .onErrorResume(failure -> limiter.refuseUnhandled(failure, request, view));
        });
    }

    /** For a handler that was built by hand, without the {@link RequestLifecycle}. */
    private Mono<Void> encloseHere(ServerWebExchange exchange, WebFilterChain chain) {
        LimitedRequest request = new LimitedRequest(limiter, exchange.getRequest(), exchange.getResponse());
        return request.enclose(() -> filter(
                        exchange.mutate().response(request.response).build(), chain)
                .then(Mono.defer(() -> request.response.unlessRefused(Mono.empty(), Mono::empty))));
    }

    private Mono<Void> guard(LimitedRequest request, ReactiveView view, List<Match> matches, WebFilterChain chain) {
        if (matches.isEmpty()
                && !request.rules.hasBanRules()
                && !limiter.stack.security().guardsRequests()) {
            return chain.filter(view.body.passOn(view.exchange));
        }
        request.state().identify(matches, request.response.getHeaders()::getFirst);
        request.headers.describe(request.state());
        request.countOffencesBeforeCommit();
        if (Preflights.isFree(view)) {
            ServerWebExchange exchange = view.body.passOn(view.exchange);
            return chain.filter(Preflights.mustBeStripped(request.rules, view) ? stripped(exchange) : exchange);
        }
        Supplier<Mono<Void>> ownLimits = () -> limiter.admit(
                request,
                Phase.BEFORE_AUTHENTICATION,
                matches,
                view,
                () -> withFacts(() -> passOn(request, view, matches, chain)));
        return request.rules.guardsBasicOf(view)
                ? limiter.admit(request, Phase.BASIC, matches, view, ownLimits)
                : ownLimits.get();
    }

    private Mono<Void> passOn(LimitedRequest request, ReactiveView view, List<Match> matches, WebFilterChain chain) {
        try {
            HttpLimiter.readFieldsForDenials(matches, view);
        } catch (InvalidRequestException e) {
            ReactiveLimiter.observe(view, new RouteFinder(request.rules, view, matches, view::handlerAtOnce));
            throw e;
        }
        request.response.judgeDenials(status -> withFacts(() -> judge(status, request, view, matches))
                // An invalid request is denied as it is.
                .filter(refusal -> refusal.refusal() != null)
                .map(refusal -> Mono.defer(() -> limiter.refuse(refusal, request, view))));
        return chain.filter(view.body.passOn(view.exchange)).then(Mono.defer(() -> reportUnseen(request, view)));
    }

    private Mono<RefusalResponse> judge(int status, LimitedRequest request, ReactiveView view, List<Match> matches) {
        ReactiveView innermost = requireNonNull(request.latest());
        Phase phase = request.state()
                .denied(status, innermost.principal() != null, StaleCredentials.isMarkedIn(view.exchange));
        if (phase != null && phase.isAnonymous()) {
            return limiter.decide(request, phase, matches, view);
        }
        return phase == null
                ? Mono.empty()
                : limiter.decide(request, phase, request.rules.match(Stage.AFTER_AUTHENTICATION, innermost), innermost);
    }

    private Mono<Void> reportUnseen(LimitedRequest request, ReactiveView view) {
        int status = request.response.status();
        String path =
                view.exchange.getRequest().getPath().pathWithinApplication().value();
        boolean unseen = request.state()
                .wasServedByFilter(status, () -> limiter.stack.security().answersItself(view.method(), path));
        return !unseen
                ? Mono.empty()
                : withFacts(() -> {
                    limiter.http.reportUnseen(request.state(), view);
                    return Mono.empty();
                });
    }

    /** A free preflight, with nothing in it that could be a credential. HTTP/2 can carry a body that no header announces. */
    private ServerWebExchange stripped(ServerWebExchange exchange) {
        URI uri = exchange.getRequest().getURI();
        exchange.getAttributes().put(UNSTRIPPED_URI, uri);
        ServerWebExchange bare = exchange.mutate()
                .request(request -> request.uri(URI.create(uri.toString().split("\\?", 2)[0]))
                        .headers(headers -> Headers.names(headers).stream()
                                .filter(name -> !Preflights.isHarmless(name))
                                .forEach(name -> Headers.remove(headers, name))))
                .build();
        return new ReplayingExchange(bare, Flux.empty(), () -> false, limiter.codecs());
    }
}
