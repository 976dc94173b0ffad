package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.ReflectionHints;
import org.springframework.aot.hint.support.ClassHintUtils;
import org.springframework.beans.factory.aot.BeanRegistrationAotContribution;
import org.springframework.beans.factory.aot.BeanRegistrationAotProcessor;
import org.springframework.beans.factory.support.RegisteredBean;
import org.springframework.util.ClassUtils;

/** Makes the proxy of a bean with limited methods at build time, since a native image cannot, and opens their types to SpEL. */
final class MethodHints implements BeanRegistrationAotProcessor {

    @Override
    public @Nullable BeanRegistrationAotContribution processAheadOfTime(RegisteredBean bean) {
        Class<?> type = ClassUtils.getUserClass(bean.getBeanClass());
        List<AnnotatedMethod> limited = AnnotatedType.of(type).proxied();
        if (limited.isEmpty()) {
            return null;
        }
        return (generation, code) -> {
            limited.forEach(method -> register(generation.getRuntimeHints().reflection(), method.method()));
            if (!type.isInterface()) {
                ProxyFactory factory = new ProxyFactory();
                factory.setTargetClass(type);
                factory.setInterfaces(ClassUtils.getAllInterfacesForClass(type));
                factory.setProxyTargetClass(true);
                ClassHintUtils.registerProxyIfNecessary(
                        factory.getProxyClass(type.getClassLoader()), generation.getRuntimeHints());
            }
        };
    }

    private static void register(ReflectionHints hints, Method method) {
        BindingReflectionHintsRegistrar properties = new BindingReflectionHintsRegistrar();
        properties.registerReflectionHints(hints, method.getGenericParameterTypes());
        properties.registerReflectionHints(hints, method.getGenericReturnType());
        hints.registerMethod(method, ExecutableMode.INVOKE);
        hints.registerType(method.getReturnType(), MemberCategory.INVOKE_PUBLIC_METHODS);
        for (Class<?> parameter : method.getParameterTypes()) {
            hints.registerType(parameter, MemberCategory.INVOKE_PUBLIC_METHODS);
        }
    }
}
