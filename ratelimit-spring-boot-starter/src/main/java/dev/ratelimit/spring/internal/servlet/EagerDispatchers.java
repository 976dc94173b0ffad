package dev.ratelimit.spring.internal.servlet;

import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.servlet.DispatcherServlet;

/**
 * Starts a {@code DispatcherServlet} that has a context of its own with the server, and not at its first request. So its
 * annotations are checked at start-up, and hold from the first request on.
 */
public final class EagerDispatchers implements BeanPostProcessor {

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ServletRegistrationBean<?> registration
                && registration.getServlet() instanceof DispatcherServlet servlet
                && !(servlet.getWebApplicationContext() instanceof ConfigurableApplicationContext own && own.isActive())
                && Integer.valueOf(-1)
                        .equals(new DirectFieldAccessor(registration).getPropertyValue("loadOnStartup"))) {
            registration.setLoadOnStartup(1);
        }
        return bean;
    }
}
