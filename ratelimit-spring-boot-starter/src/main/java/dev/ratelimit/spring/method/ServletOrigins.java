package dev.ratelimit.spring.method;

import dev.ratelimit.spring.servlet.ServletLimiter;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Finds the servlet request that a thread serves. */
public final class ServletOrigins extends Origins {

    private final Supplier<ServletLimiter> limiter;

    public ServletOrigins(Principals principals, BeanFactory beans) {
        super(principals);
        this.limiter = SingletonSupplier.of(() -> beans.getBean(ServletLimiter.class));
    }

    @Override
    boolean hasRequests() {
        return true;
    }

    @Override
    Origin onThread() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? new Origin(use -> limiter.get().subject(use.policy(), current.getRequest()), principals::current)
                : super.onThread();
    }
}
