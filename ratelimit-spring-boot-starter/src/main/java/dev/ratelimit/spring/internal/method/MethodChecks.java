package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.WebSide;
import java.util.List;
import java.util.Set;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextRefreshedEvent;

/** Stops the start-up if an annotation cannot take effect. It must run before the registry's own checks. */
public final class MethodChecks implements SmartInitializingSingleton, ApplicationListener<ContextRefreshedEvent> {

    private static final String TEST_OVERRIDES =
            "org.springframework.test.context.bean.override.internalBeanOverrideRegistry";

    private final ConfigurableListableBeanFactory beans;
    private final MethodProxies proxies;
    private final MethodLimiter limiter;
    private final ObjectProvider<WebSide> web;

    public MethodChecks(
            ConfigurableListableBeanFactory beans,
            MethodProxies proxies,
            MethodLimiter limiter,
            ObjectProvider<WebSide> web) {
        this.beans = beans;
        this.proxies = proxies;
        this.limiter = limiter;
        this.web = web;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (!proxies.enabled()) {
            return;
        }
        checkProxied(
                beans,
                "was made before the bean post-processors, or registered as an instance. If a"
                        + " post-processor needs it, inject it there as @Lazy; otherwise declare it with @Bean");
        for (BeanFactory parent = beans.getParentBeanFactory();
                parent instanceof ConfigurableListableBeanFactory other;
                parent = other.getParentBeanFactory()) {
            checkOtherContext(other);
        }
        WebSide side = web.getIfAvailable();
        limiter.registerKnown(side == null ? List.of() : side.handlers()).forEach(limiter::interceptorOf);
        proxies.started();
        checkServed();
    }

    /** A child context, such as that of a second servlet, has none of this one's post-processors. */
    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        if (proxies.enabled()
                && event.getApplicationContext() instanceof ConfigurableApplicationContext child
                && !child.getBeanFactory().equals(beans)) {
            checkOtherContext(child.getBeanFactory());
            checkServed();
        }
    }

    private void checkOtherContext(ConfigurableListableBeanFactory other) {
        if (other.getBeanNamesForType(MethodProxies.class, true, false).length == 0) {
            checkProxied(other, "belongs to an application context that lacks the starter. Move it to the main one");
        }
    }

    private void checkProxied(ConfigurableListableBeanFactory factory, String reason) {
        for (String name : factory.getSingletonNames()) {
            Object bean = factory.getSingleton(name);
            if (bean instanceof FactoryBean<?> maker
                    && maker.isSingleton()
                    && !proxies.declaredBy(name, factory).isEmpty()) {
                bean = factory.getBean(name);
            }
            if (bean == null
                    || bean instanceof AopInfrastructureBean
                    || LimitAdvisor.advises(bean)
                    || (factory.equals(beans) && proxies.hasProxied(name))) {
                continue;
            }
            List<AnnotatedMethod> unlimited = proxies.advisorOf(bean).methods();
            if (!unlimited.isEmpty() && !isTestDouble(bean)) {
                throw unlimited
                        .get(0)
                        .location()
                        .mistake("the bean '%s' has no proxy, so it would not be limited. It %s"
                                .formatted(name, reason));
            }
        }
    }

    /** A test registers its doubles as instances. */
    private boolean isTestDouble(Object bean) {
        if (beans.containsBean(TEST_OVERRIDES)) {
            return true;
        }
        try {
            Object details = Class.forName("org.mockito.Mockito", true, beans.getBeanClassLoader())
                    .getMethod("mockingDetails", Object.class)
                    .invoke(null, bean);
            return (Boolean) details.getClass().getMethod("isMock").invoke(details);
        } catch (ReflectiveOperationException noMockito) {
            return false;
        }
    }

    private void checkServed() {
        WebSide side = web.getIfAvailable();
        if (side == null || side.expectsMoreHandlers()) {
            return;
        }
        Set<AnnotatedMethod> served = Set.copyOf(side.handlers());
        for (AnnotatedType type : proxies.knownTypes()) {
            boolean servesAny = type.methods().stream().anyMatch(served::contains);
            for (AnnotatedMethod method : type.methods()) {
                if (method.handler()
                        && !served.contains(method)
                        && (!servesAny || AnnotatedType.isAnnotated(method.method()))) {
                    throw method.location()
                            .mistake("no handler mapping on the main port serves this method, so no filter would limit"
                                    + " it. Check that the bean is declared by its class, or remove the annotation");
                }
            }
        }
    }
}
