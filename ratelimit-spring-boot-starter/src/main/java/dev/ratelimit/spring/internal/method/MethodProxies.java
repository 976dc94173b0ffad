package dev.ratelimit.spring.internal.method;

import static java.util.stream.Collectors.toSet;
import static org.springframework.beans.factory.config.AutowireCapableBeanFactory.ORIGINAL_INSTANCE_SUFFIX;

import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.lang.reflect.Proxy;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopConfigException;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.CannotLoadBeanClassException;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/** Puts each bean that has limited methods behind a proxy. It asks for no other bean before the first call. */
public final class MethodProxies implements SmartInstantiationAwareBeanPostProcessor, Ordered {

    private final ConfigurableListableBeanFactory beans;
    private final boolean enabled;
    private final Map<Class<?>, AnnotatedType> types = new ConcurrentHashMap<>();
    private final Map<List<Class<?>>, LimitAdvisor> advisors = new ConcurrentHashMap<>();
    private final Set<String> proxied = ConcurrentHashMap.newKeySet();
    private final Map<String, Object> exposedEarly = new ConcurrentHashMap<>();
    private volatile boolean started;

    public MethodProxies(ConfigurableListableBeanFactory beans, boolean enabled) {
        this.beans = beans;
        this.enabled = enabled;
    }

    /**
     * After the proxies for transactions, so that this advice goes ahead of theirs. Before those for retries and
     * {@code @Async}, which go ahead of this one, and before the processors that remember listeners and tasks.
     */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 10;
    }

    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        exposedEarly.put(name, AopProxyUtils.ultimateTargetClass(bean));
        return limited(bean, name);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        // In a cycle of beans, Spring itself goes on with the proxy that it has handed out.
        return bean.getClass().equals(exposedEarly.remove(name)) ? bean : limited(bean, name);
    }

    boolean enabled() {
        return enabled;
    }

    boolean hasProxied(String name) {
        return proxied.contains(name);
    }

    /** The types of the beans made so far, and those that the definitions of the others declare. */
    List<AnnotatedType> knownTypes() {
        for (String name : beans.getBeanDefinitionNames()) {
            if (!beans.getBeanDefinition(name).isAbstract()
                    && (!beans.containsSingleton(name) || beans.isFactoryBean(name))) {
                declaredBy(name, beans);
            }
        }
        return types.values().stream()
                .filter(type -> !type.methods().isEmpty())
                .sorted(Comparator.comparing(type -> type.type().getName()))
                .toList();
    }

    /** The methods that a proxy must limit, as far as that is known without making the bean. */
    List<AnnotatedMethod> declaredBy(String name, ConfigurableListableBeanFactory factory) {
        try {
            Class<?> type = factory.getType(name, false);
            return type == null || isGenerated(type)
                    ? List.of()
                    : read(ClassUtils.getUserClass(type)).proxied();
        } catch (CannotLoadBeanClassException neverMade) {
            return List.of();
        }
    }

    /** From now on a new bean's annotations are checked when it is made. */
    void started() {
        started = true;
    }

    /** The advice that a bean needs. It may have no methods. */
    LimitAdvisor advisorOf(Object bean) {
        List<Class<?>> own = typesOf(bean);
        LimitAdvisor advisor = advisors.get(own);
        if (advisor == null) {
            advisor = new LimitAdvisor(
                    own.stream().flatMap(type -> read(type).proxied().stream()).toList(), this::interceptor);
            advisors.putIfAbsent(own, advisor);
        }
        return advisor;
    }

    private Object limited(Object bean, String name) {
        // A scoped proxy passes its calls to a bean that is limited.
        if (!enabled || bean instanceof AopInfrastructureBean || name.endsWith(ORIGINAL_INSTANCE_SUFFIX)) {
            return bean;
        }
        LimitAdvisor advisor = advisorOf(bean);
        if (advisor.methods().isEmpty()) {
            return bean;
        }
        if (started) {
            checkLate(bean, advisor);
        }
        proxied.add(name);
        if (LimitAdvisor.advises(bean)) {
            return bean;
        }
        if (Proxy.isProxyClass(bean.getClass())) {
            checkExposed(bean, advisor);
        }
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            proxy.addAdvisor(0, advisor);
            return bean;
        }
        ProxyFactory factory = new ProxyFactory(bean);
        factory.setProxyTargetClass(!isGenerated(bean.getClass()));
        factory.addAdvisor(advisor);
        try {
            return factory.getProxy(bean.getClass().getClassLoader());
        } catch (AopConfigException e) {
            throw advisor.methods()
                    .get(0)
                    .location()
                    .mistake("no proxy can extend the class. It needs a constructor that is not private, and must not"
                            + " be sealed: " + e.getMostSpecificCause().getMessage());
        }
    }

    /** All known types are checked together, so one with a mistake must not stay among them. */
    private void checkLate(Object bean, LimitAdvisor advisor) {
        try {
            advisor.methods().forEach(this::interceptor);
        } catch (RateLimitConfigurationException e) {
            advisors.remove(typesOf(bean));
            typesOf(bean).forEach(types::remove);
            throw e;
        }
    }

    private MethodInterceptor interceptor(AnnotatedMethod method) {
        return beans.getBean(MethodLimiter.class).interceptorOf(method);
    }

    private AnnotatedType read(Class<?> type) {
        return types.computeIfAbsent(type, AnnotatedType::of);
    }

    /** The class behind any proxies, and the interfaces that only a proxy or a lambda implements. */
    private static List<Class<?>> typesOf(Object bean) {
        Class<?> target = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
        boolean written = !isGenerated(target) && !target.isInterface();
        List<Class<?>> added = Stream.<Class<?>>of(bean.getClass().getInterfaces())
                .filter(type -> !written || !type.isAssignableFrom(target))
                .toList();
        Stream<Class<?>> mostSpecific = added.stream()
                .filter(type -> added.stream().filter(type::isAssignableFrom).count() == 1);
        return Stream.concat(mostSpecific, Stream.ofNullable(written ? target : null))
                .toList();
    }

    private static boolean isGenerated(Class<?> type) {
        return Proxy.isProxyClass(type) || ClassUtils.isLambdaClass(type);
    }

    /** A class's annotation need not reach every method, but it must reach one. */
    private static void checkExposed(Object proxy, LimitAdvisor advisor) {
        Set<AnnotatedMethod> exposed = Stream.of(proxy.getClass().getInterfaces())
                .flatMap(type -> Stream.of(type.getMethods()))
                .flatMap(called -> advisor.behind(called).stream())
                .collect(toSet());
        for (AnnotatedMethod method : advisor.methods()) {
            if (exposed.stream().noneMatch(it -> it.method().equals(method.method()))
                    && (exposed.isEmpty() || AnnotatedType.isAnnotated(method.method()))) {
                throw method.location()
                        .mistake("the bean's proxy has only the methods of its interfaces. Declare the method in one,"
                                + " or set spring.aop.proxy-target-class=true");
            }
        }
    }
}
