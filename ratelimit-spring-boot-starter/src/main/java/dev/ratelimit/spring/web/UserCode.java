package dev.ratelimit.spring.web;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Calls the application's beans, so that a fault in one neither fails a request nor frees it from its limits. */
public final class UserCode {

    private static final Log LOG = LogFactory.getLog(UserCode.class);
    private static final int MAX_WARNINGS = 256;
    private static final Set<String> WARNED = ConcurrentHashMap.newKeySet();

    private UserCode() {}

    /** Returns null if the call throws. The exception's message is not logged, as it may quote a credential. */
    public static <B, T> @Nullable T call(B bean, Function<B, @Nullable T> call) {
        try {
            return call.apply(bean);
        } catch (RuntimeException e) {
            warnOnce(bean, e);
            return null;
        }
    }

    static void warnOnce(Object bean, RuntimeException failure) {
        String trace = Arrays.stream(failure.getStackTrace())
                .limit(8)
                .map(frame -> "\n\tat " + frame)
                .collect(joining());
        warnOnce(bean, "threw " + failure.getClass().getName() + ", and the request goes on without it" + trace);
    }

    static void warnOnce(Object bean, String problem) {
        String warning = bean.getClass().getName() + " " + problem;
        if (WARNED.size() < MAX_WARNINGS && WARNED.add(warning)) {
            LOG.warn(warning);
        }
    }
}
