package dev.ratelimit.spring.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.spring.RateLimited;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.DigestUtils;

/**
 * A method as the application wrote it, behind any proxy, which is where its {@link RateLimited} annotations are.
 *
 * @param handler whether it serves web requests, so that a filter limits it and no proxy does
 */
public record AnnotatedMethod(Class<?> type, Method method, boolean handler) {

    /** The class behind a bean's proxy, as far as it is known without making the bean. */
    public static Class<?> typeOf(String bean, ConfigurableListableBeanFactory beans) {
        Class<?> type = requireNonNullElse(beans.getType(bean, false), Object.class);
        if (Proxy.isProxyClass(type) && beans.containsSingleton(bean)) {
            return AopProxyUtils.ultimateTargetClass(beans.getBean(bean));
        }
        return ClassUtils.getUserClass(type);
    }

    /** Also inherited and composed ones, nearest first: an element's own, then those of what it overrides or extends. */
    public static List<List<RateLimited>> annotationsOn(AnnotatedElement element) {
        return List.copyOf(MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream(
                        RateLimited.class)
                .collect(groupingBy(
                        MergedAnnotation::getAggregateIndex,
                        TreeMap::new,
                        Collectors.mapping(MergedAnnotation::synthesize, Collectors.toList())))
                .values());
    }

    /** The method's annotations and then its class's, nearest first. */
    public List<List<RateLimited>> annotations() {
        return Stream.concat(annotationsOn(method).stream(), annotationsOn(type).stream())
                .toList();
    }

    public ConfigLocation location() {
        return new ConfigLocation("@RateLimited on " + type.getName() + "." + method.getName() + "()");
    }

    /** The name of its inline policy, where no other method has the same. */
    String shortName() {
        return plain(type.getSimpleName()) + "." + plain(method.getName());
    }

    String uniqueName() {
        String signature = type.getName() + "." + method.getName() + Arrays.toString(method.getParameterTypes());
        return shortName() + "-"
                + DigestUtils.md5DigestAsHex(signature.getBytes(UTF_8)).substring(0, 8);
    }

    static String plain(String text) {
        String plain = text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-");
        return plain.substring(0, Math.min(plain.length(), 58));
    }
}
