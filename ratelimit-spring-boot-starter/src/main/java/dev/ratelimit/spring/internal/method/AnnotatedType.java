package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.Aware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.Lifecycle;
import org.springframework.context.Phased;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The methods of a class or an interface that its {@link RateLimited} annotations cover.
 *
 * @param methods web handlers included
 */
record AnnotatedType(Class<?> type, List<AnnotatedMethod> methods) {

    private static final String SPRING = "org.springframework.";

    /** By name, as the application may have none of them. Each stands for the annotations that carry it too. */
    private static final List<String> CONTROLLERS = List.of(
            SPRING + "stereotype.Controller",
            SPRING + "data.rest.webmvc.BasePathAwareController",
            SPRING + "boot.actuate.endpoint.web.annotation.ControllerEndpoint",
            SPRING + "boot.actuate.endpoint.web.annotation.RestControllerEndpoint");

    private static final List<String> WEB_MAPPINGS =
            List.of(SPRING + "web.bind.annotation.RequestMapping", SPRING + "web.service.annotation.HttpExchange");

    /** The listener annotations of JMS, Kafka, RabbitMQ and Pulsar carry {@code MessageMapping}. */
    private static final List<String> OTHER_MAPPINGS = List.of(
            SPRING + "graphql.data.method.annotation.SchemaMapping",
            SPRING + "graphql.data.method.annotation.BatchMapping",
            SPRING + "graphql.data.federation.EntityMapping",
            SPRING + "messaging.handler.annotation.MessageMapping",
            SPRING + "messaging.simp.annotation.SubscribeMapping",
            SPRING + "messaging.rsocket.annotation.ConnectMapping",
            SPRING + "messaging.rsocket.service.RSocketExchange",
            "io.awspring.cloud.sqs.annotation.SqsListener");

    /** Spring calls these on the bean itself, and not on its proxy. */
    private static final List<String> CALLBACKS = List.of(
            "jakarta.annotation.PostConstruct",
            "jakarta.annotation.PreDestroy",
            SPRING + "context.annotation.Bean",
            SPRING + "beans.factory.annotation.Autowired");

    private static final List<Class<?>> LIFE_CYCLE = List.of(
            Object.class,
            AutoCloseable.class,
            Ordered.class,
            InitializingBean.class,
            SmartInitializingSingleton.class,
            SmartLifecycle.class,
            Lifecycle.class,
            Phased.class,
            DisposableBean.class);

    /**
     * Reads a type.
     *
     * @throws RateLimitConfigurationException if an annotation stands where no proxy can reach it
     */
    static AnnotatedType of(Class<?> type) {
        if (type.getName().startsWith(SPRING) || !AnnotationUtils.isCandidateClass(type, RateLimited.class)) {
            return new AnnotatedType(type, List.of());
        }
        boolean onClass = isAnnotated(type);
        boolean controller = has(type, CONTROLLERS);
        List<AnnotatedMethod> covered = new ArrayList<>();
        for (Method method : methodsOf(type)) {
            boolean own = isAnnotated(method);
            if (!own && !onClass) {
                continue;
            }
            boolean handler = controller && has(method, WEB_MAPPINGS);
            if (handler && has(method, OTHER_MAPPINGS)) {
                LogFactory.getLog(AnnotatedType.class)
                        .warn(new AnnotatedMethod(type, method, true).location().name()
                                + ": only its web requests are limited. Move its other mapping to a separate method");
            }
            if (own || handler || (controller ? has(method, OTHER_MAPPINGS) : doesWork(type, method))) {
                covered.add(new AnnotatedMethod(type, method, handler));
            }
        }
        AnnotatedType found = new AnnotatedType(type, List.copyOf(covered));
        found.proxied().forEach(AnnotatedType::checkReachable);
        // The methods of an abstract type may come with its subclass.
        if (onClass && covered.isEmpty() && !Modifier.isAbstract(type.getModifiers())) {
            throw new ConfigLocation("@RateLimited on " + type.getName())
                    .mistake("the class has no " + (controller ? "mapping" : "method that another bean can call")
                            + ", so nothing would be limited. Move the annotation, or remove it");
        }
        return found;
    }

    static boolean isAnnotated(AnnotatedElement element) {
        return !AnnotatedMethod.annotationsOn(element).isEmpty();
    }

    /** Those that a proxy limits. */
    List<AnnotatedMethod> proxied() {
        return methods.stream().filter(method -> !method.handler()).toList();
    }

    private static List<Method> methodsOf(Class<?> type) {
        List<Method> all = new ArrayList<>();
        try {
            ReflectionUtils.doWithMethods(type, all::add);
            all.addAll(List.of(type.getMethods()));
        } catch (IllegalStateException | LinkageError namesAMissingClass) {
            // Spring cannot read such a class either, be it for injection or for a proxy.
            return List.of();
        }
        return all.stream()
                .filter(ReflectionUtils.USER_DECLARED_METHODS::matches)
                .map(method -> AopUtils.getMostSpecificMethod(method, type))
                .distinct()
                .sorted(Comparator.comparing(Method::toString))
                .toList();
    }

    /** A default method of a generated client calls the other methods, which are charged. */
    private static boolean doesWork(Class<?> type, Method method) {
        return isInheritable(type, method)
                && !(type.isInterface() && method.isDefault())
                && !(Modifier.isFinal(method.getModifiers())
                        && method.getDeclaringClass().getName().startsWith(SPRING))
                && !has(method, CALLBACKS)
                && !isLifeCycle(type, method);
    }

    private static boolean isLifeCycle(Class<?> type, Method method) {
        return Stream.concat(
                        LIFE_CYCLE.stream().filter(callback -> callback.isAssignableFrom(type)),
                        ClassUtils.getAllInterfacesForClassAsSet(type).stream().filter(Aware.class::isAssignableFrom))
                .anyMatch(callback ->
                        ReflectionUtils.findMethod(callback, method.getName(), method.getParameterTypes()) != null);
    }

    private static boolean isInheritable(Class<?> type, Method method) {
        int modifiers = method.getModifiers();
        return !Modifier.isStatic(modifiers)
                && !Modifier.isPrivate(modifiers)
                && (Modifier.isPublic(modifiers)
                        || Modifier.isProtected(modifiers)
                        || method.getDeclaringClass().getPackageName().equals(type.getPackageName()));
    }

    private static void checkReachable(AnnotatedMethod annotated) {
        Class<?> type = annotated.type();
        Method method = annotated.method();
        String problem = null;
        if (!isInheritable(type, method)) {
            problem =
                    "Spring's proxy cannot intercept a method that is private, static, or hidden in another package. Make it a public"
                            + " instance method, and call it from another bean";
        } else if (Modifier.isFinal(type.getModifiers()) || Modifier.isFinal(method.getModifiers())) {
            problem = "no proxy can reach a final " + (Modifier.isFinal(type.getModifiers()) ? "class" : "method")
                    + ". Remove 'final'. In Kotlin, write 'open' or apply the kotlin-spring plugin";
        } else if (has(method, CALLBACKS)
                || ReflectionUtils.isObjectMethod(method)
                || (isLifeCycle(type, method) && !method.getName().matches("start|stop|close"))) {
            problem = "this method is not called through the bean's proxy. Annotate a method that other beans call";
        }
        if (problem != null) {
            throw annotated.location().mistake(problem);
        }
    }

    private static boolean has(AnnotatedElement element, List<String> annotations) {
        MergedAnnotations present = MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
        return annotations.stream().anyMatch(present::isPresent);
    }
}
