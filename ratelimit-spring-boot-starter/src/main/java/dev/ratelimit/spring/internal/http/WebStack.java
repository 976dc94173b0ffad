package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.toSet;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.convert.ConversionService;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPatternParser;

/** What the rules are built from, as Spring MVC or WebFlux knows it. It is asked once the beans exist. */
public interface WebStack {

    /** The name of the dispatcher that serves the application's own context. */
    String MAIN = "";

    /**
     * A handler method's conditions.
     *
     * @param methods empty for all
     */
    record Mapping(Set<String> patterns, Set<String> methods, HandlerMethod handler, AnnotatedMethod target) {

        public static Mapping of(
                Set<String> patterns,
                Set<RequestMethod> methods,
                HandlerMethod handler,
                ConfigurableListableBeanFactory beans) {
            Class<?> type = handler.getBean() instanceof String name
                    ? AnnotatedMethod.typeOf(name, beans)
                    : handler.getBeanType();
            AnnotatedMethod target =
                    new AnnotatedMethod(type, AopUtils.getMostSpecificMethod(handler.getMethod(), type), true);
            return new Mapping(patterns, methods.stream().map(Enum::name).collect(toSet()), handler, target);
        }
    }

    /** The interfaces that the application's beans implement on this stack. */
    record BeanTypes(Class<?> caller, Class<?> key, Class<?> cost, Class<?> exemption, Class<?> writer) {}

    /** A configured path as a prefix of others: with one slash before each segment, and none at its end. */
    static String prefix(String path) {
        return ("/" + path.strip()).replaceAll("/+", "/").replaceFirst("/$", "");
    }

    /** The handler methods of each dispatcher. */
    Map<String, List<Mapping>> mappings();

    /** Tells whether a dispatcher that has not started yet may bring more handlers. */
    default boolean expectsMoreHandlers() {
        return false;
    }

    /** Tells whether there are routes whose paths cannot be listed, such as functional ones or a gateway's. */
    boolean hasUnlistedRoutes();

    /** Path patterns that something other than a handler method serves, such as another servlet. */
    List<String> otherPaths();

    /** What stands before every path, and is no part of a pattern; or empty. */
    String contextPath();

    PathPatternParser parser();

    /** What turns a path variable or a parameter into a handler's argument. */
    ConversionService conversions();

    BeanTypes beanTypes();

    SecuritySetup security();
}
