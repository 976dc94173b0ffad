package dev.ratelimit.spring.internal.client;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.WebClientLimits;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.method.LimitedCall;
import dev.ratelimit.spring.internal.method.ReactiveCalls;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import reactor.core.publisher.Mono;

/** Makes filters that wait without blocking, and charge each subscription. */
public record WebClientFilters(RateLimiter limiter, PolicyRegistry registry) implements WebClientLimits {

    @Override
    public ExchangeFilterFunction of(String name, Function<ClientRequest, Caller> callers) {
        ClientPolicy policy = new ClientPolicy(limiter, registry, name);
        return (request, next) -> Mono.defer(() -> {
            OutgoingCall outgoing = policy.call(new OutgoingRequest(
                    request.method().name(), request.url(), request.headers(), callers.apply(request)));
            LimitedCall call = outgoing.call;
            Executor executor = ReactiveCalls.likeThisThread();
            AtomicBoolean handedOver = new AtomicBoolean();
            return ReactiveCalls.admit(call, executor)
                    .then(Mono.defer(() -> next.exchange(request)))
                    .flatMap(response -> answered(outgoing, response, executor))
                    .onErrorResume(failure -> ReactiveCalls.settle(call, LimitedCall.THREW, executor)
                            .then(Mono.error(failure)))
                    .doOnNext(response -> handedOver.set(true))
                    .doFinally(signal -> {
                        if (!handedOver.get()) {
                            call.cancel();
                        }
                    });
        });
    }

    private static Mono<ClientResponse> answered(OutgoingCall outgoing, ClientResponse response, Executor executor) {
        int status = response.statusCode().value();
        CompletableFuture<Void> paused =
                outgoing.answered(status, response.headers().asHttpHeaders());
        ClientResponse settling = !outgoing.call.charges().needsSettlement()
                ? response
                : response.mutate()
                        .body(body -> ReactiveCalls.settling(
                                outgoing.call,
                                body.doFirst(outgoing::opened)
                                        .doOnNext(buffer ->
                                                outgoing.call.charges().observe(buffer)),
                                status,
                                () -> status,
                                executor))
                        .build();
        return Mono.fromFuture(LimitedCall.continuedOn(executor, paused), true).thenReturn(settling);
    }
}
