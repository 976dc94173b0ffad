package dev.ratelimit.spring.internal.reactive;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.ReactiveCallerResolver;
import dev.ratelimit.spring.ReactiveCostResolver;
import dev.ratelimit.spring.ReactiveExemption;
import dev.ratelimit.spring.ReactiveKeyResolver;
import dev.ratelimit.spring.internal.http.Connection;
import dev.ratelimit.spring.internal.http.RequestPath;
import dev.ratelimit.spring.internal.http.RequestView;
import dev.ratelimit.spring.internal.http.WebStack;
import dev.ratelimit.spring.internal.policy.UserCode;
import java.security.Principal;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Exceptions;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** An exchange's facts. Each is fetched when it is first asked for, so ask within {@link PendingFact#withFacts}. */
final class ReactiveView implements RequestView {

    final ServerWebExchange exchange;
    final ContextView context;
    final ReplayableBody body;

    private final ReactiveLimiter limiter;
    private final LimitedRequest request;
    private final Map<Object, CompletableFuture<?>> facts = new HashMap<>();
    private @Nullable RequestPath path;

    ReactiveView(
            ReactiveLimiter limiter,
            LimitedRequest request,
            ServerWebExchange exchange,
            ContextView context,
            ReplayableBody body) {
        this.limiter = limiter;
        this.request = request;
        this.exchange = exchange;
        this.context = context;
        this.body = body;
    }

    @Override
    public String method() {
        return exchange.getRequest().getMethod().name();
    }

    @Override
    public RequestPath path() {
        if (path == null) {
            path = limiter.stack.pathOf(exchange.getRequest());
        }
        return path;
    }

    @Override
    public String dispatcher() {
        return WebStack.MAIN;
    }

    @Override
    public @Nullable String query() {
        return exchange.getRequest().getURI().getRawQuery();
    }

    @Override
    public @Nullable String header(String name) {
        return exchange.getRequest().getHeaders().getFirst(name);
    }

    @Override
    public List<String> headers(String name) {
        return Headers.lines(exchange.getRequest().getHeaders(), name);
    }

    @Override
    public Collection<String> headerNames() {
        return Headers.names(exchange.getRequest().getHeaders());
    }

    @Override
    public boolean hasBody() {
        return exchange.getRequest().getHeaders().getContentLength() > 0 || header("Transfer-Encoding") != null;
    }

    @Override
    public Connection connection() {
        return request.connection;
    }

    @Override
    public @Nullable ChosenHandler handler() {
        // A route's predicate may read the body.
        return fact("handler", () -> body.lend(exchange, lent -> limiter.stack.handlerOf(new ScratchExchange(lent))));
    }

    /** As {@link #handler}, for a request that is not worth a wait or the reading of its body. */
    @Nullable
    ChosenHandler handlerAtOnce() {
        ServerHttpRequest bodiless = new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return Flux.empty();
            }
        };
        CompletableFuture<@Nullable ChosenHandler> chosen = limiter.stack
                .handlerOf(
                        new ScratchExchange(exchange.mutate().request(bodiless).build()))
                .contextWrite(context)
                .toFuture();
        return chosen.cancel(false) ? null : chosen.join();
    }

    @Override
    public List<String> bodyValues(String name) {
        return requireNonNull(fact(List.of("field", name), () -> body.values(name, exchange)));
    }

    @Override
    public @Nullable Principal principal() {
        return fact("principal", () -> limiter.stack.security().principal(exchange));
    }

    @Override
    public boolean hasAuthority(String authority) {
        Principal principal = principal();
        return principal != null && limiter.stack.security().hasAuthority(principal, authority);
    }

    @Override
    public @Nullable Object claim(String name) {
        Principal principal = principal();
        return principal == null ? null : limiter.stack.security().claim(principal, name);
    }

    @Override
    public @Nullable Caller resolvedCaller() {
        for (ReactiveCallerResolver resolver : limiter.callerResolvers()) {
            Caller caller = ask("caller", resolver, resolver::resolve);
            if (caller != null) {
                return caller;
            }
        }
        return null;
    }

    @Override
    public @Nullable String resolvedKey(String bean) {
        ReactiveKeyResolver resolver = request.rules.bean(bean, ReactiveKeyResolver.class);
        return ask("key", resolver, resolver::resolve);
    }

    @Override
    public @Nullable Long resolvedCost(String bean) {
        ReactiveCostResolver resolver = request.rules.bean(bean, ReactiveCostResolver.class);
        return ask("cost", resolver, resolver::resolve);
    }

    @Override
    public boolean isExempt(String bean) {
        ReactiveExemption exemption = request.rules.bean(bean, ReactiveExemption.class);
        return Boolean.TRUE.equals(ask("exemption", exemption, exemption::exempts));
    }

    /** The application's bean may read the body, and the handler still can. One that fails has no answer. */
    private <T> @Nullable T ask(String topic, Object bean, Function<ServerWebExchange, Mono<T>> question) {
        return fact(
                List.of(topic, bean),
                () -> body.lend(
                        exchange,
                        lent -> Mono.defer(() -> question.apply(lent))
                                .doOnError(failure -> UserCode.warnOnce(bean, failure))
                                .onErrorComplete()));
    }

    @SuppressWarnings("unchecked")
    private <T> @Nullable T fact(Object name, Supplier<Mono<T>> source) {
        CompletableFuture<?> fact = facts.computeIfAbsent(
                name, same -> source.get().contextWrite(context).toFuture());
        if (!fact.isDone()) {
            throw new PendingFact(fact);
        }
        try {
            return (T) fact.join();
        } catch (CompletionException failed) {
            throw Exceptions.propagate(requireNonNull(failed.getCause()));
        }
    }
}
