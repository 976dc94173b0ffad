package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.store.StoreException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.diagnostics.FailureAnalyzer;
import org.springframework.util.StringUtils;

/** Reports a failed start-up as the setting and how to fix it, in place of a stack trace. */
final class RateLimitFailureAnalyzer implements FailureAnalyzer {

    @Override
    public @Nullable FailureAnalysis analyze(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof RateLimitConfigurationException mistake) {
                return new FailureAnalysis(
                        "Rate limiting cannot work as configured at:\n\n    " + mistake.place(),
                        StringUtils.capitalize(mistake.problem()) + ".",
                        cause);
            }
            if (cause instanceof StoreException) {
                return new FailureAnalysis(
                        cause.getMessage() + ".",
                        "Correct ratelimit.redis.url or spring.data.redis.*, or the settings of the Redis server.",
                        cause);
            }
        }
        return null;
    }
}
