package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.util.StringUtils;

/** Reloads the policies when Spring Cloud reports a change of one of our properties. */
final class RefreshListener implements SmartApplicationListener {

    static final String EVENT = "org.springframework.cloud.context.environment.EnvironmentChangeEvent";

    private static final Log LOG = LogFactory.getLog(RefreshListener.class);

    private final ObjectProvider<Policies> policies;

    RefreshListener(ObjectProvider<Policies> policies) {
        this.policies = policies;
    }

    @Override
    public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
        return type.getName().equals(EVENT);
    }

    @Override
    public void onApplicationEvent(ApplicationEvent event) {
        Object keys = PropertyAccessorFactory.forBeanPropertyAccess(event).getPropertyValue("keys");
        if (keys instanceof Set<?> changed
                && changed.stream()
                        .anyMatch(
                                key -> StringUtils.startsWithIgnoreCase(key.toString(), RateLimitProperties.PREFIX))) {
            try {
                policies.getObject().reload();
            } catch (RateLimitConfigurationException e) {
                // Throwing would cut the refresh short for the rest of the application.
                LOG.error("The new rate-limit policies are refused, and the old ones stay. " + e.getMessage());
            }
        }
    }
}
