package dev.ratelimit.spring.internal.reactive;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;

/**
 * A rule has asked for a fact that is not there yet, such as the body. The rules are plain functions, so the step is
 * dropped and runs again once the fact has come. That way they fetch only what they ask for, as they do for servlets.
 */
final class PendingFact extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final transient CompletableFuture<?> fact;

    PendingFact(CompletableFuture<?> fact) {
        super(null, null, false, false);
        this.fact = fact;
    }

    /** Runs a step until it has all its facts. Up to its last question, the step must be safe to repeat. */
    static <T> Mono<T> withFacts(Supplier<Mono<T>> step) {
        try {
            return step.get();
        } catch (PendingFact pending) {
            // If it fails, the step learns that when it asks again.
            return Mono.fromFuture(pending.fact).onErrorComplete().then(Mono.defer(() -> withFacts(step)));
        }
    }
}
