package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/**
 * How a method hands over its result.
 *
 * @param adapter for a reactive type; null for any other
 * @param deferred whether it returns a {@link CompletionStage}, and its caller must not be blocked
 * @param value the type of the result, or of each item
 */
record ReturnType(@Nullable ReactiveAdapter adapter, boolean deferred, ResolvableType value) {

    private static final ClassLoader LOADER = ReturnType.class.getClassLoader();

    /** Throws {@link IllegalArgumentException} if the method needs a library that the application lacks. */
    static ReturnType of(AnnotatedMethod annotated) {
        Method method = annotated.method();
        MethodParameter result = new MethodParameter(method, -1).withContainingClass(annotated.type());
        ResolvableType type = ResolvableType.forMethodParameter(result);
        if (Future.class.isAssignableFrom(type.toClass()) || CompletionStage.class.isAssignableFrom(type.toClass())) {
            // The work of an @Async method belongs on the thread that it has been given.
            boolean deferred = type.toClass() != Future.class
                    && type.toClass().isAssignableFrom(CompletableFuture.class)
                    && !AnnotatedElementUtils.hasAnnotation(method, Async.class)
                    && !AnnotatedElementUtils.hasAnnotation(annotated.type(), Async.class);
            return new ReturnType(null, deferred, type.getGeneric());
        }
        ReactiveAdapterRegistry adapters = ReactiveAdapterRegistry.getSharedInstance();
        ReactiveAdapter adapter = adapters.getAdapter(type.toClass());
        if (KotlinDetector.isSuspendingFunction(method)) {
            Assert.isTrue(
                    ClassUtils.isPresent("kotlinx.coroutines.reactor.MonoKt", LOADER)
                            && KotlinDetector.isKotlinReflectPresent(),
                    "Spring needs kotlinx-coroutines-reactor and kotlin-reflect to intercept a suspend function. Add them");
            // Spring shows such a function to its advice as one that returns a Mono, or a Flux for a Flow.
            boolean flow = type.toClass().getName().equals("kotlinx.coroutines.flow.Flow");
            return new ReturnType(ReactiveInterceptor.adapter(flow), false, flow ? type.getGeneric() : type);
        }
        return adapter != null && adapter.getReactiveType() == type.toClass()
                ? new ReturnType(adapter, false, type.getGeneric())
                : new ReturnType(null, false, type);
    }

    MethodInterceptor interceptor(LimitedMethod method) {
        if (adapter != null) {
            return new ReactiveInterceptor(method, adapter);
        }
        return deferred ? new FutureInterceptor(method) : new BlockingInterceptor(method);
    }
}
