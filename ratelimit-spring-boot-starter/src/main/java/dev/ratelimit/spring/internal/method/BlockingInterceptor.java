package dev.ratelimit.spring.internal.method;

import java.lang.reflect.Method;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionStage;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Decides on the caller's thread. The call ends only when it is settled, so the next one finds its slot free. */
record BlockingInterceptor(LimitedMethod method) implements MethodInterceptor {

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The caller gets the future that the method made.
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        @Nullable Object[] arguments = invocation.getArguments();
        LimitedCall call = method.call(method.claims(arguments, method.origins().onThread()));
        admit(call, invocation.getMethod());
        Object result;
        try {
            result = method.proceed(invocation, call);
        } catch (Throwable failure) {
            call.settle(LimitedCall.THREW).join();
            throw failure;
        }
        if (!call.needsSettlement()) {
            return result;
        }
        if (result instanceof CompletionStage<?> stage) {
            stage.whenComplete((value, failure) -> call.settle(method.outcome(call, arguments, value, failure)));
        } else {
            call.settle(method.outcome(call, arguments, result, null)).join();
        }
        return result;
    }

    private static void admit(LimitedCall call, Method called) throws InterruptedException {
        try {
            call.admit();
        } catch (InterruptedException e) {
            if (ReflectionUtils.declaresException(called, InterruptedException.class)) {
                throw e;
            }
            Thread.currentThread().interrupt();
            CancellationException gaveUp = new CancellationException("Interrupted while the call waited for its turn");
            gaveUp.initCause(e);
            throw gaveUp;
        }
    }
}
