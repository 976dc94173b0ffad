package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.servlet.ServletLimiter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Finds the servlet request that a thread serves. */
public final class ServletOrigins extends Origins {

    /** The request that another thread works for, until it ends. */
    static final ThreadLocal<AtomicReference<@Nullable HttpServletRequest>> LENT = new ThreadLocal<>();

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
        HttpServletRequest request = current();
        return request == null
                ? super.onThread()
                : new Origin(use -> limiter.get().subject(use.policy(), request), principals::current);
    }

    static @Nullable HttpServletRequest current() {
        if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes) {
            return attributes.getRequest();
        }
        AtomicReference<@Nullable HttpServletRequest> lent = LENT.get();
        return lent == null ? null : lent.get();
    }
}
