package dev.ratelimit.spring.internal.container;

import java.lang.reflect.Method;
import org.apache.catalina.Container;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.LifecycleEvent;
import org.apache.catalina.LifecycleListener;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Installs the {@link TomcatPeerValve}. The factory's class is in another package in Boot 3 and 4. */
public final class TomcatPeerCustomizer implements WebServerFactoryCustomizer<WebServerFactory> {

    private final String header;

    public TomcatPeerCustomizer(String header) {
        this.header = header;
    }

    @Override
    public void customize(WebServerFactory factory) {
        Method add = ClassUtils.getMethodIfAvailable(
                factory.getClass(), "addContextLifecycleListeners", LifecycleListener[].class);
        if (add != null) {
            ReflectionUtils.invokeMethod(add, factory, (Object) new LifecycleListener[] {this::install});
        }
    }

    /** A pipeline can only be appended to, and Boot 4.2 adds its valve before any other, so ours is linked in by hand. */
    private void install(LifecycleEvent event) {
        if (event.getType().equals(Lifecycle.BEFORE_START_EVENT) && event.getLifecycle() instanceof Container context) {
            Container engine = context.getParent().getParent();
            TomcatPeerValve valve = new TomcatPeerValve(header);
            valve.setContainer(engine);
            valve.setNext(engine.getPipeline().getFirst());
            new DirectFieldAccessor(engine.getPipeline()).setPropertyValue("first", valve);
        }
    }
}
