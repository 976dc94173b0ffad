package dev.ratelimit.spring.container;

import java.lang.reflect.Method;
import java.util.List;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Puts the {@link TomcatPeerValve} ahead of all others. The factory's class is in another package in Boot 3 and 4. */
public final class TomcatPeerCustomizer implements WebServerFactoryCustomizer<WebServerFactory>, PriorityOrdered {

    private final String header;

    public TomcatPeerCustomizer(String header) {
        this.header = header;
    }

    @Override
    public void customize(WebServerFactory factory) {
        Method getValves = ClassUtils.getMethodIfAvailable(factory.getClass(), "getEngineValves");
        if (getValves != null && ReflectionUtils.invokeMethod(getValves, factory) instanceof List<?> valves) {
            @SuppressWarnings("unchecked")
            List<Object> mutable = (List<Object>) valves;
            mutable.add(0, new TomcatPeerValve(header));
        }
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
