package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;

/** The advice for all beans of one class. It finds the limited method behind a call, and passes the call on to it. */
@SuppressWarnings("serial")
final class LimitAdvisor extends StaticMethodMatcherPointcutAdvisor implements MethodInterceptor {

    private final List<AnnotatedMethod> methods;
    private final Function<AnnotatedMethod, MethodInterceptor> interceptors;
    private final Map<Method, MethodInterceptor> byCalled = new ConcurrentHashMap<>();

    /** Each interceptor is asked for at its method's first call, when the beans behind it may be made. */
    LimitAdvisor(List<AnnotatedMethod> methods, Function<AnnotatedMethod, MethodInterceptor> interceptors) {
        this.methods = methods;
        this.interceptors = interceptors;
    }

    static boolean advises(Object bean) {
        return bean instanceof Advised proxy && Stream.of(proxy.getAdvisors()).anyMatch(LimitAdvisor.class::isInstance);
    }

    List<AnnotatedMethod> methods() {
        return methods;
    }

    @Override
    public Advice getAdvice() {
        return this;
    }

    @Override
    public boolean matches(Method called, Class<?> target) {
        return behind(called).isPresent();
    }

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        MethodInterceptor interceptor = byCalled.get(invocation.getMethod());
        if (interceptor == null) {
            interceptor = interceptors.apply(behind(invocation.getMethod()).orElseThrow());
            byCalled.put(invocation.getMethod(), interceptor);
        }
        return interceptor.invoke(invocation);
    }

    Optional<AnnotatedMethod> behind(Method called) {
        return methods.stream()
                .filter(it -> it.method().getName().equals(called.getName())
                        && it.method().equals(AopUtils.getMostSpecificMethod(called, it.type())))
                .findFirst();
    }
}
