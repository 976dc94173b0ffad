package dev.ratelimit.spring.internal.reactive;

import static dev.ratelimit.spring.internal.reactive.PendingFact.withFacts;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.ReactiveCallerResolver;
import dev.ratelimit.spring.ReactiveRateLimits;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RouteFinder;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationContext;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Takes an exchange through the steps of the {@link HttpLimiter}, without blocking. */
public final class ReactiveLimiter implements ReactiveRateLimits, SmartInitializingSingleton {

    /** The application's beans. They are looked up late, since one may itself use the limiter's. */
    private record Beans(
            List<ReactiveCallerResolver> callerResolvers,
            ServerCodecConfigurer codecs,
            RefusalSender refusals,
            PolicyRegistry policies) {}

    final WebFluxStack stack;
    final HttpLimiter http;
    final long maxBodyBytes;

    private final RateLimiter limiter;
    private final CurrentRules rules;
    private final SingletonSupplier<Beans> beans;

    public ReactiveLimiter(
            RateLimiter limiter,
            HttpLimiter http,
            CurrentRules rules,
            WebFluxStack stack,
            ApplicationContext context,
            long maxBodyBytes) {
        this.limiter = limiter;
        this.http = http;
        this.rules = rules;
        this.stack = stack;
        this.maxBodyBytes = maxBodyBytes;
        this.beans = SingletonSupplier.of(() -> new Beans(
                context.getBeanProvider(ReactiveCallerResolver.class)
                        .orderedStream()
                        .toList(),
                context.containsBean(WebHttpHandlerBuilder.SERVER_CODEC_CONFIGURER_BEAN_NAME)
                        ? context.getBean(
                                WebHttpHandlerBuilder.SERVER_CODEC_CONFIGURER_BEAN_NAME, ServerCodecConfigurer.class)
                        : ServerCodecConfigurer.create(),
                new RefusalSender(stack, context),
                context.getBean(PolicyRegistry.class)));
    }

    /** Looking beans up may block, so it must not be left to the first request. */
    @Override
    public void afterSingletonsInstantiated() {
        beans.obtain();
    }

    @Override
    public Mono<Decision> usage(String policy, ServerWebExchange exchange) {
        return Mono.deferContextual(context -> {
            LimitedRequest request = Optional.ofNullable(LimitedRequest.of(exchange))
                    .or(() -> Optional.ofNullable(LimitedRequest.in(context)))
                    .orElseGet(() -> new LimitedRequest(this, exchange.getRequest(), exchange.getResponse()));
            ReactiveView view = request.look(exchange, context);
            return withFacts(() -> {
                List<Claim> claims = http.queries.reading(request.rules, policy, view);
                return Mono.fromFuture(limiter.acquireAsync(claims, Duration.ZERO, request.connection::resume));
            });
        });
    }

    /** The request is looked up for each report, since a filter ahead of ours may ask before it is known. */
    @Override
    public Costs costs(ServerWebExchange exchange) {
        return new Costs() {
            @Override
            public void report(String unit, long total) {
                charges().report(unit, total);
            }

            @Override
            public void add(String unit, long more) {
                charges().add(unit, more);
            }

            private Costs charges() {
                LimitedRequest request = LimitedRequest.of(exchange);
                return request == null ? Costs.NONE : request.state().costs();
            }
        };
    }

    /**
     * The request as a policy sees it, for a limited method that the request has called. The {@code Mono} is empty if the
     * context has no request, and the {@code Optional} if the request is exempt.
     */
    public Mono<Optional<Subject>> subject(PolicyUse use, ContextView context) {
        LimitedRequest request = LimitedRequest.in(context);
        ReactiveView filter = request == null ? null : request.latest();
        if (request == null || filter == null) {
            return Mono.empty();
        }
        return Mono.defer(() -> {
            ReactiveView view = request.look(filter.exchange, context);
            return withFacts(() -> {
                if (http.queries.exempts(request.rules, use.policy(), view)) {
                    return Mono.just(Optional.empty());
                }
                Subject subject = http.queries.subjectOfCall(request.rules, use.policy(), view, request.state());
                fetchAll(use, subject);
                return Mono.just(Optional.of(subject));
            });
        });
    }

    HttpRules rules() {
        return rules.get();
    }

    List<ReactiveCallerResolver> callerResolvers() {
        return beans.obtain().callerResolvers();
    }

    ServerCodecConfigurer codecs() {
        return beans.obtain().codecs();
    }

    /** Decides on the limits that the request has not met yet, and sets the headers. Empty if it may go on. */
    Mono<RefusalResponse> decide(
            LimitedRequest request, HttpLimiter.Phase phase, List<Match> matches, ReactiveView view) {
        RouteFinder route = new RouteFinder(request.rules, view, matches, view::handlerAtOnce);
        return withFacts(() -> {
                    try {
                        ClaimList claims = http.claims(request.state(), phase, matches, view);
                        return claims.claims().isEmpty() ? Mono.empty() : acquire(request, phase, claims, route);
                    } catch (InvalidRequestException e) {
                        return Mono.just(RefusalResponse.of(e));
                    }
                })
                .doOnNext(refusal -> observe(view, route));
    }

    /** Gives {@code http.server.requests} the route of a refusal, which WebFlux will not come to do. */
    static void observe(ReactiveView view, RouteFinder route) {
        ServerRequestObservationContext.findCurrent(view.exchange.getAttributes())
                .filter(observation -> observation.getPathPattern() == null)
                .ifPresent(
                        observation -> observation.setPathPattern(route.find().template()));
    }

    /** The same, and then either writes the refusal or goes on. */
    Mono<Void> admit(
            LimitedRequest request,
            HttpLimiter.Phase phase,
            List<Match> matches,
            ReactiveView view,
            Supplier<Mono<Void>> next) {
        return matches.isEmpty() && phase != HttpLimiter.Phase.BASIC
                ? next.get()
                : decide(request, phase, matches, view)
                        .singleOptional()
                        .flatMap(refusal -> refusal.isPresent() ? refuse(refusal.get(), request, view) : next.get());
    }

    Mono<Void> refuse(RefusalResponse answer, LimitedRequest request, ReactiveView view) {
        return beans.obtain().refusals().write(answer, request, view);
    }

    /** Answers for a limited method that threw. Passes the failure on if it is another, or comes too late. */
    Mono<Void> refuseUnhandled(Throwable failure, LimitedRequest request, ReactiveView view) {
        RefusalResponse answer = RefusalResponse.ofUnhandled(
                request.rules, beans.obtain().policies().catalog(), failure);
        if (answer == null || request.response.isCommitted()) {
            return Mono.error(failure);
        }
        request.state().answeredBy(answer);
        return refuse(answer, request, view);
    }

    /** The decision is recorded apart from the subscriber, who may have left: its permit must be settled anyway. */
    private Mono<RefusalResponse> acquire(
            LimitedRequest request, HttpLimiter.Phase phase, ClaimList claims, RouteFinder route) {
        return Mono.create(sink -> {
            CompletableFuture<Decision> decided = CurrentRoute.during(
                    route,
                    request.connection::resume,
                    executor -> limiter.acquireAsync(claims.claims(), claims.maxWait(), executor));
            sink.onCancel(() -> decided.cancel(false));
            var unused = decided.thenApply(decision -> request.record(phase, claims, decision))
                    .whenComplete((refusal, failure) -> {
                        if (failure == null) {
                            sink.success(refusal);
                        } else if (!decided.isCancelled()) {
                            sink.error(requireNonNullElse(failure.getCause(), failure));
                        }
                    });
        });
    }

    /** Asks now for all that the method's limits may ask later, when nothing can be waited for. */
    private static void fetchAll(PolicyUse use, Subject subject) {
        List<Source> costs = use.units().values().stream()
                .flatMap(unit -> unit.sources().stream())
                .toList();
        List<Source> keys = Stream.concat(
                        use.policy().keyed().stream().map(LimitRule::key), Stream.ofNullable(use.caller()))
                .flatMap(key -> key.parts().stream())
                .toList();
        for (Source source : use.sources()) {
            try {
                if (source.equals(Source.CALLER)) {
                    subject.caller();
                } else if (source.needsRequest()) {
                    if (costs.contains(source)) {
                        subject.amounts(source);
                    }
                    if (keys.contains(source)) {
                        subject.values(source);
                    }
                }
            } catch (InvalidRequestException thrownAgainIfALimitAsks) {
                // A shadow limit passes over it.
            }
        }
    }
}
