package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Keeps a flood of waiting requests from taking all of a servlet container's threads. */
final class ContainerThreads {

    private static final int TOMCAT_OR_JETTY = 200;

    private ContainerThreads() {}

    /** How many threads may wait: at most two thirds of the pool. */
    static int maxWaiting(Environment environment) {
        Binder binder = Binder.get(environment);
        if (binder.bind("spring.threads.virtual.enabled", Boolean.class).orElse(false)
                && Runtime.version().feature() >= 21) {
            return RateLimiter.MAX_BLOCKED_THREADS;
        }
        int byDefault = ClassUtils.isPresent("io.undertow.servlet.Servlets", null)
                ? 8 * Math.max(2, Runtime.getRuntime().availableProcessors())
                : TOMCAT_OR_JETTY;
        int pool = binder.bind("server.tomcat.threads.max", Integer.class)
                .orElseGet(() -> binder.bind("server.jetty.threads.max", Integer.class)
                        .orElseGet(() -> binder.bind("server.undertow.threads.worker", Integer.class)
                                .orElse(byDefault)));
        return (int) Math.min(RateLimiter.MAX_BLOCKED_THREADS, Math.max(1, pool * 2L / 3));
    }
}
