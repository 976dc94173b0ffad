package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** Returns a future at once, and runs the method when its turn has come. A refusal fails the future. */
record FutureInterceptor(LimitedMethod method) implements MethodInterceptor {

    private static final int MAX_THREADS = 64;

    /** A method may block before it returns its future, so it gets none of the limiter's few threads. */
    private static final Executor WORKERS = workers();

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Each stage ends in the result.
    public Object invoke(MethodInvocation invocation) {
        @Nullable Object[] arguments = invocation.getArguments();
        LimitedCall call;
        try {
            call = method.call(method.claims(arguments, method.origins().onThread()));
        } catch (InvalidRequestException e) {
            return CompletableFuture.failedFuture(e);
        }
        Executor executor = method.origins().principals.carrier().apply(WORKERS);
        CompletableFuture<@Nullable Object> result = new CompletableFuture<>();
        CompletableFuture<?> work = call.admit(executor).thenCompose(admitted -> start(invocation, call, result));
        work.whenComplete((value, failure) -> LimitedCall.continuedOn(
                        executor, call.settle(method.outcome(call, arguments, value, failure)))
                .thenRun(() -> {
                    if (failure == null) {
                        result.complete(value);
                    } else {
                        result.completeExceptionally(
                                failure instanceof CompletionException ? failure.getCause() : failure);
                    }
                }));
        // Only a cancellation or a timeout comes before the settlement.
        result.whenComplete((value, failure) -> call.cancel());
        return result;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private CompletionStage<?> start(MethodInvocation invocation, LimitedCall call, CompletableFuture<?> result) {
        try {
            if (!(method.proceed(invocation, call) instanceof CompletionStage<?> stage)) {
                return CompletableFuture.completedFuture(null);
            }
            result.whenComplete((value, failure) -> {
                if (result.isCancelled()) {
                    stage.toCompletableFuture().cancel(true);
                }
            });
            return stage;
        } catch (Throwable failure) {
            return CompletableFuture.failedFuture(failure);
        }
    }

    private static Executor workers() {
        CustomizableThreadFactory threads = new CustomizableThreadFactory("ratelimit-method-");
        threads.setDaemon(true);
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                MAX_THREADS, MAX_THREADS, 10, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), threads);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }
}
