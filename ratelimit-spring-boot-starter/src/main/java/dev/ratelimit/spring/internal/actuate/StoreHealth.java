package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreStatus;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.util.ClassUtils;

/**
 * A health indicator that is {@code DEGRADED} while Redis is away, or shared by mistake. Boot leaves a status that it does not know out of
 * the overall one, so the instance stays in its load balancer. Boot 3 and 4 have the same health types in different
 * packages of one artifact, which no build can compile against together; hence the reflection.
 */
public final class StoreHealth implements FactoryBean<Object> {

    /** Boot 4's indicator. */
    public static final String BOOT_4 = "org.springframework.boot.health.contributor.HealthIndicator";

    /** Boot 3's indicator. */
    public static final String BOOT_3 = "org.springframework.boot.actuate.health.HealthIndicator";

    /** Spring makes a factory bean early, to ask for its type, when the store may not exist yet. */
    private final Supplier<Store> store;

    private final Class<?> indicator;

    public StoreHealth(Supplier<Store> store, String indicatorType) {
        this.store = store;
        this.indicator = ClassUtils.resolveClassName(indicatorType, StoreHealth.class.getClassLoader());
    }

    @Override
    public Class<?> getObjectType() {
        return indicator;
    }

    @Override
    public Object getObject() {
        return Proxy.newProxyInstance(
                indicator.getClassLoader(), new Class<?>[] {indicator}, (proxy, method, arguments) -> {
                    if (method.isDefault()) {
                        return InvocationHandler.invokeDefault(proxy, method, arguments);
                    }
                    return method.getDeclaringClass() == Object.class
                            ? method.invoke(this, arguments)
                            : health(method.getReturnType());
                });
    }

    private Object health(Class<?> health) throws ReflectiveOperationException {
        StoreStatus status = store.get().status();
        boolean up = status.state() == StoreStatus.State.AVAILABLE;
        Map<String, Object> details = new LinkedHashMap<>();
        if (!up) {
            details.put("state", status.state().name().toLowerCase(Locale.ROOT));
            details.put("detail", status.detail());
        }
        List<String> risks = store.get().risks();
        if (!risks.isEmpty()) {
            details.put("risks", risks);
        }
        Object builder = health.getMethod("status", String.class).invoke(null, up ? "UP" : "DEGRADED");
        builder.getClass().getMethod("withDetails", Map.class).invoke(builder, details);
        return builder.getClass().getMethod("build").invoke(builder);
    }
}
