package dev.ratelimit.spring.config;

import dev.ratelimit.spring.RateLimited;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.stereotype.Controller;
import org.springframework.util.ReflectionUtils;

/** Checks that every {@link RateLimited} annotation on a bean reaches a handler. */
public final class AnnotationCheck {

    private static final String MEND =
            ", so nothing would be limited. Move the annotation to one, or call the RateLimiter bean";

    private AnnotationCheck() {}

    /** An application may be run with no web server, as for a migration. Its controllers are then no mistake. */
    public static void withoutWebServer(ConfigurableListableBeanFactory beans) {
        candidates(beans)
                .filter(type -> !AnnotatedElementUtils.hasAnnotation(type, Controller.class))
                .forEach(type -> check(type, List.of()));
    }

    static void against(ConfigurableListableBeanFactory beans, List<Target> handlers) {
        candidates(beans)
                .forEach(type -> check(
                        type,
                        handlers.stream()
                                .filter(handler -> type.isAssignableFrom(handler.type()))
                                .toList()));
    }

    private static Stream<Class<?>> candidates(ConfigurableListableBeanFactory beans) {
        return Arrays.stream(beans.getBeanNamesForType(Object.class, true, false))
                .<Class<?>>map(name -> Target.typeOf(name, beans))
                .filter(type -> !type.getName().startsWith("org.springframework.")
                        && AnnotationUtils.isCandidateClass(type, RateLimited.class));
    }

    private static void check(Class<?> type, List<Target> handlers) {
        if (handlers.isEmpty() && !Target.annotationsOn(type).isEmpty()) {
            throw new ConfigLocation("@RateLimited on " + type.getName())
                    .mistake("the class has no Spring MVC handler method" + MEND);
        }
        for (Method method : declaredMethods(type)) {
            if (!Target.annotationsOn(method).isEmpty()
                    && handlers.stream().noneMatch(handler -> overrides(handler.method(), method))) {
                throw new Target(type, method).place().mistake("this is not a Spring MVC handler method" + MEND);
            }
        }
    }

    private static Method[] declaredMethods(Class<?> type) {
        try {
            return ReflectionUtils.getUniqueDeclaredMethods(type, ReflectionUtils.USER_DECLARED_METHODS);
        } catch (IllegalStateException refersToAbsentClasses) {
            return new Method[0];
        }
    }

    /** Generics may narrow the parameter types of an override. */
    private static boolean overrides(Method handler, Method method) {
        return handler.getName().equals(method.getName())
                && handler.getParameterCount() == method.getParameterCount()
                && !Target.annotationsOn(handler).isEmpty()
                && IntStream.range(0, method.getParameterCount())
                        .allMatch(i -> method.getParameterTypes()[i].isAssignableFrom(handler.getParameterTypes()[i]));
    }
}
