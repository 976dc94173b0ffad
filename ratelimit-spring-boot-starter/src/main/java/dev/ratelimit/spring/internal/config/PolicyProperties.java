package dev.ratelimit.spring.internal.config;

import dev.ratelimit.OnOutage;
import dev.ratelimit.spring.internal.policy.OnMissingKey;
import dev.ratelimit.spring.internal.policy.Stage;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Named limits, where they apply, and how the response looks.
 *
 * @param paths Spring path patterns, without the context path. Each may follow a method, as in POST /orders. By default only annotations attach the policy.
 * @param excludePaths Patterns that the policy does not limit, even where an annotation names it.
 * @param freePaths Patterns whose requests get the headers, and are never charged or refused.
 * @param methods HTTP methods, "read" or "write". By default all.
 * @param stage When the policy is applied. By default after authentication.
 * @param fallback Whether the policy applies only to requests that no narrower enforced policy limits. By default false.
 * @param plans The plans that limits may have other numbers for. The first is the default.
 * @param units What limits can count besides requests, by name.
 * @param limits Limits by name. A limit that has only a rate can be written as that rate.
 * @param failedAuthentications A limit on 401 responses, by default per client address. Further ones become 429.
 * @param ban A rule that bans callers who get too many responses of some statuses. By default none.
 * @param cost How many requests one counts as: a number, a number for each method, or where to read it. By default 1.
 * @param costResolver The name of a CostResolver bean that computes the cost.
 * @param refundOn Outcomes that give the charge back: statuses such as 404, classes such as 5xx, and "signed-in". By
 *     default none.
 * @param onMissingKey What happens to a request that lacks a limit's key. By default it is counted by address.
 * @param maxWait How long a request may wait for its turn. By default it does not wait.
 * @param shadow Whether the limits only count and report. By default false.
 * @param onOutage What happens while Redis is away. By default each instance enforces the limits locally.
 * @param exempt Requests that this policy does not limit, besides those of ratelimit.exempt.
 * @param response Headers, body and texts. By default those of ratelimit.response.
 */
public record PolicyProperties(
        @DefaultValue List<String> paths,
        @DefaultValue List<String> excludePaths,
        @DefaultValue List<String> freePaths,
        @DefaultValue List<String> methods,
        @DefaultValue("after-authentication") Stage stage,
        boolean fallback,
        @DefaultValue List<String> plans,
        @DefaultValue Map<String, UnitProperties> units,
        @DefaultValue Map<String, LimitProperties> limits,
        @Nullable LimitProperties failedAuthentications,
        @Nullable BanProperties ban,
        @DefaultValue Map<String, String> cost,
        @Nullable String costResolver,
        @DefaultValue List<String> refundOn,
        @Nullable OnMissingKey onMissingKey,
        @Nullable Duration maxWait,
        boolean shadow,
        @DefaultValue("local") OnOutage onOutage,
        @DefaultValue ExemptProperties exempt,
        @DefaultValue ResponseProperties response) {

    /** An inline policy's: every setting but the limits is at its default. */
    static PolicyProperties of(Map<String, LimitProperties> limits, Map<String, UnitProperties> units) {
        List<String> none = List.of();
        return new PolicyProperties(
                none,
                none,
                none,
                none,
                Stage.AFTER_AUTHENTICATION,
                false,
                none,
                units,
                limits,
                null,
                null,
                Map.of(),
                null,
                none,
                null,
                null,
                false,
                OnOutage.LOCAL,
                new ExemptProperties(none, none, none),
                ResponseProperties.NONE);
    }
}
