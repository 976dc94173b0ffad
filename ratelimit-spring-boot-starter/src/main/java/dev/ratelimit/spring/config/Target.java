package dev.ratelimit.spring.config;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.spring.RateLimited;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.util.ClassUtils;
import org.springframework.web.method.HandlerMethod;

/** A method as the application wrote it, behind any proxy, which is where its {@link RateLimited} annotations are. */
record Target(Class<?> type, Method method) {

    static Target of(HandlerMethod handler, ConfigurableListableBeanFactory beans) {
        Class<?> type = handler.getBean() instanceof String name ? typeOf(name, beans) : handler.getBeanType();
        return new Target(type, AopUtils.getMostSpecificMethod(handler.getMethod(), type));
    }

    static Class<?> typeOf(String bean, ConfigurableListableBeanFactory beans) {
        Class<?> type = requireNonNullElse(beans.getType(bean, false), Object.class);
        if (Proxy.isProxyClass(type) && beans.containsSingleton(bean)) {
            return AopProxyUtils.ultimateTargetClass(beans.getBean(bean));
        }
        return ClassUtils.getUserClass(type);
    }

    /** Also inherited and composed ones, nearest first: an element's own, then those of what it overrides or extends. */
    static List<List<RateLimited>> annotationsOn(AnnotatedElement element) {
        return List.copyOf(MergedAnnotations.from(element, SearchStrategy.TYPE_HIERARCHY).stream(RateLimited.class)
                .collect(groupingBy(
                        MergedAnnotation::getAggregateIndex,
                        TreeMap::new,
                        Collectors.mapping(MergedAnnotation::synthesize, Collectors.toList())))
                .values());
    }

    ConfigLocation place() {
        return new ConfigLocation("@RateLimited on " + type.getName() + "." + method.getName() + "()");
    }
}
