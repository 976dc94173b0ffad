package dev.ratelimit.spring.internal.policy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A policy's limits and costs.
 *
 * @param limits in the order of their declaration
 * @param failedAuthentications counts 401s. It has a core policy of its own, so that a job which spends from the policy
 *     is no failed authentication
 * @param units by name, the built-in ones included
 * @param inline whether it comes from one method's annotations
 */
public record PolicyRule(
        String name,
        List<LimitRule> limits,
        @Nullable LimitRule failedAuthentications,
        @Nullable BanRule ban,
        Methods methods,
        Map<String, Unit> units,
        Duration maxWait,
        boolean inline) {

    /** All limits, that of failed authentications last. */
    public List<LimitRule> allLimits() {
        return failedAuthentications == null
                ? limits
                : Stream.concat(limits.stream(), Stream.of(failedAuthentications))
                        .toList();
    }

    /** All that read a key from a request: the limits, and the ban rule. */
    public List<LimitRule> keyed() {
        return ban == null
                ? allLimits()
                : Stream.concat(allLimits().stream(), Stream.of(ban.keyed())).toList();
    }

    /** The policy with its own costs and wait. */
    public PolicyUse use() {
        return new PolicyUse(this, units, maxWait, null);
    }
}
