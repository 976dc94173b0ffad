package dev.ratelimit.spring.internal.policy;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.internal.Warnings;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Calls the application's beans, so that a fault in one never frees a request from its limits. */
public final class UserCode {

    private static final Warnings WARNINGS = new Warnings(UserCode.class, 256);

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

    public static void warnOnce(Object bean, Throwable failure) {
        String trace = Arrays.stream(failure.getStackTrace())
                .limit(8)
                .map(frame -> "\n\tat " + frame)
                .collect(joining());
        warnOnce(bean.getClass().getName() + " threw " + failure.getClass().getName() + trace);
    }

    /** Tells of a mistake in the application that shows only when it runs. */
    public static void warnOnce(String warning) {
        WARNINGS.once(warning);
    }
}
