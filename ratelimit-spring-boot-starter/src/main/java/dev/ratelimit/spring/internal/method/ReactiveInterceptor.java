package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.security.Principal;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Charges each subscription, and only then runs the method: it may do its work before it returns a publisher. */
record ReactiveInterceptor(LimitedMethod method, ReactiveAdapter adapter) implements MethodInterceptor {

    static ReactiveAdapter adapter(boolean many) {
        return requireNonNull(ReactiveAdapterRegistry.getSharedInstance().getAdapter(many ? Flux.class : Mono.class));
    }

    @Override
    public Object invoke(MethodInvocation invocation) {
        Mono<ClaimList> claims = claims(invocation.getArguments());
        UnaryOperator<Executor> carrier = method.origins().principals.carrier();
        Flux<Object> results = Flux.defer(() -> {
            Executor executor = carrier.apply(ReactiveCalls.likeThisThread());
            return claims.flatMapMany(made -> attempt((ProxyMethodInvocation) invocation, method.call(made), executor));
        });
        return adapter.fromPublisher(adapter.isMultiValue() ? results : results.singleOrEmpty());
    }

    /** A servlet request is read now, since a subscription may come on another thread, or after its end. */
    private Mono<ClaimList> claims(@Nullable Object[] arguments) {
        Origin origin = method.origins().onThread();
        if (origin.request() != null) {
            try {
                return Mono.just(method.claims(arguments, origin));
            } catch (InvalidRequestException e) {
                return Mono.error(e);
            }
        }
        Principal principal = origin.principal().get();
        return Mono.deferContextual(context -> method.origins().inContext(context, method.uses(), principal))
                .map(subscriber -> method.claims(arguments, subscriber));
    }

    private Flux<Object> attempt(ProxyMethodInvocation invocation, LimitedCall call, Executor executor) {
        // As on the web, a stream that fails after its first item has done work, and earns no refund.
        AtomicInteger onFailure = new AtomicInteger(LimitedCall.THREW);
        Flux<Object> work = ReactiveCalls.admit(call, executor)
                .thenMany(Flux.defer(() -> start(invocation.invocableClone(), call)))
                .doOnNext(item -> {
                    onFailure.set(LimitedCall.RETURNED);
                    method.report(call, invocation.getArguments(), item);
                });
        return ReactiveCalls.settling(call, work, LimitedCall.RETURNED, onFailure::get, executor);
    }

    private Publisher<Object> start(MethodInvocation invocation, LimitedCall call) {
        try {
            return adapter.toPublisher(method.proceed(invocation, call));
        } catch (Throwable failure) {
            return Mono.error(failure);
        }
    }
}
