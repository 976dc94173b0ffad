package dev.ratelimit.spring.web;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/**
 * A policy, where it applies, and how it answers.
 *
 * @param limits in the order of their declaration
 * @param failedAuthentications counts 401s, apart from the other limits
 * @param inline whether it comes from one method's annotations
 */
public record WebPolicy(
        String name,
        Stage stage,
        Scope scope,
        List<WebLimit> limits,
        @Nullable WebLimit failedAuthentications,
        Cost cost,
        Exemptions exemptions,
        boolean requestId,
        boolean inline) {

    /** When a policy is applied. */
    public enum Stage {
        /** Before Spring Security, by keys that need no principal. A later refusal does not undo the charge. */
        BEFORE_AUTHENTICATION,
        /** After every other filter, in one decision with the other such policies. */
        AFTER_AUTHENTICATION
    }

    /**
     * The requests that a policy covers, besides those of annotated handlers.
     *
     * @param excluded wins over the paths, and over annotations
     * @param free reported, and never charged or refused
     */
    public record Scope(List<PathPattern> paths, List<PathPattern> excluded, List<PathPattern> free, Methods methods) {}

    /** All limits, that of failed authentications last. */
    public List<WebLimit> allLimits() {
        return Stream.concat(limits.stream(), Stream.ofNullable(failedAuthentications))
                .toList();
    }

    boolean readsParameters() {
        for (WebLimit limit : limits) {
            if (limit.key().source() == Key.Source.PARAM) {
                return true;
            }
        }
        return failedAuthentications != null && failedAuthentications.key().source() == Key.Source.PARAM;
    }

    boolean hasWorkBeforeAuthentication() {
        return stage == Stage.BEFORE_AUTHENTICATION || requestId || failedAuthentications != null;
    }
}
