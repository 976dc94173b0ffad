package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.policy.CurrentRoute;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntSupplier;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** The steps of a {@link LimitedCall} as publishers. */
public final class ReactiveCalls {

    private ReactiveCalls() {}

    /** Goes on where blocking is allowed if it is allowed on this thread, as it would have without the wait. */
    public static Executor likeThisThread() {
        Scheduler scheduler = Schedulers.isInNonBlockingThread() ? Schedulers.parallel() : Schedulers.boundedElastic();
        return scheduler::schedule;
    }

    /** Completes at the call's turn, or fails with its refusal. Cancelling it is left to {@link LimitedCall#cancel}. */
    public static Mono<Void> admit(LimitedCall call, Executor executor) {
        return Mono.deferContextual(context -> {
                    CurrentRoute.Finder request = context.getOrDefault(CurrentRoute.Finder.class, null);
                    CompletableFuture<Void> turn = request == null
                            ? call.admit(executor)
                            : CurrentRoute.during(request, () -> call.admit(executor));
                    // As a value, because Reactor logs an error that comes after a cancellation.
                    return Mono.fromFuture(turn.handle((admitted, failure) -> failure), true);
                })
                .flatMap(failure -> Mono.error(requireNonNullElse(failure.getCause(), failure)));
    }

    public static Mono<Void> settle(LimitedCall call, int status, Executor executor) {
        return Mono.fromFuture(() -> LimitedCall.continuedOn(executor, call.settle(status)), true);
    }

    /** Runs the work, and settles the call before its end is signalled. The statuses are for its two ways to end. */
    public static <T> Flux<T> settling(
            LimitedCall call, Publisher<T> work, int completed, IntSupplier failed, Executor executor) {
        return Flux.usingWhen(
                Mono.just(call),
                same -> work,
                same -> settle(call, completed, executor),
                (same, failure) -> settle(call, failed.getAsInt(), executor),
                same -> Mono.fromRunnable(call::cancel));
    }
}
