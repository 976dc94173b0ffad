package dev.ratelimit.spring.config;

import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.spring.RateLimited;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Finds {@link RateLimited} annotations, also inherited and composed ones, and those that would do nothing. */
public final class Annotations {

    private Annotations() {}

    /**
     * Checks that every annotation on a bean reaches a handler.
     *
     * @param handlers the handler methods of Spring MVC, by the class of their bean
     */
    public static void checkAllTakeEffect(ListableBeanFactory beans, Map<Class<?>, Set<Method>> handlers) {
        for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
            Class<?> beanType = beans.getType(name, false);
            Class<?> type = beanType == null ? Object.class : ClassUtils.getUserClass(beanType);
            if (Proxy.isProxyClass(type)
                    || type.getName().startsWith("org.springframework.")
                    || !AnnotationUtils.isCandidateClass(type, RateLimited.class)) {
                continue;
            }
            Set<Method> served = new HashSet<>();
            handlers.forEach(
                    (handlerType, methods) -> served.addAll(type.isAssignableFrom(handlerType) ? methods : Set.of()));
            if (served.isEmpty() && !on(type).isEmpty()) {
                throw place(type, null)
                        .mistake(
                                "the class has no Spring MVC handler method, so nothing would be limited. Move the annotation to a controller, or call the RateLimiter bean");
            }
            for (Method method : declaredMethods(type)) {
                if (!on(method).isEmpty() && served.stream().noneMatch(handler -> overrides(handler, method))) {
                    throw place(type, method)
                            .mistake(
                                    "this is not a Spring MVC handler method, so nothing would be limited. Move the annotation to one, or call the RateLimiter bean");
                }
            }
        }
    }

    /** Nearest first: an element's own, then those of what it overrides or extends. */
    static List<List<RateLimited>> on(AnnotatedElement element) {
        return List.copyOf(MergedAnnotations.from(element, SearchStrategy.TYPE_HIERARCHY).stream(RateLimited.class)
                .collect(groupingBy(
                        MergedAnnotation::getAggregateIndex,
                        TreeMap::new,
                        Collectors.mapping(MergedAnnotation::synthesize, Collectors.toList())))
                .values());
    }

    static Place place(Class<?> type, @Nullable Method method) {
        return new Place("@RateLimited on " + type.getName() + (method == null ? "" : "." + method.getName() + "()"));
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
                && !on(handler).isEmpty()
                && IntStream.range(0, method.getParameterCount())
                        .allMatch(i -> method.getParameterTypes()[i].isAssignableFrom(handler.getParameterTypes()[i]));
    }
}
