package dev.ratelimit.spring.config;

import dev.ratelimit.OnOutage;
import dev.ratelimit.spring.web.WebPolicy;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Named limits, where they apply, and how the response looks.
 *
 * @param paths Spring MVC path patterns, without the context path. By default only annotations attach the policy.
 * @param excludePaths Patterns that the policy does not limit, even where an annotation names it.
 * @param freePaths Patterns whose requests get the headers, and are never charged or refused.
 * @param methods HTTP methods, "read" or "write". By default all.
 * @param stage When the policy is applied. By default after authentication.
 * @param plans The plans that limits may have other numbers for. The first is the default.
 * @param limits Limits by name. A limit that has only a rate can be written as that rate.
 * @param failedAuthentications A limit on 401 responses, by default per client address. Further ones become 429.
 * @param cost How many requests one counts as. By default 1.
 * @param costResolver The name of a CostResolver bean that computes the cost.
 * @param refundOn Outcomes that give the charge back: statuses such as 404, classes such as 5xx, and "signed-in". By
 *     default none.
 * @param shadow Whether the limits only count and report. By default false.
 * @param onOutage What happens while Redis is away. By default each node enforces the limits locally.
 * @param exempt Requests that this policy does not limit, besides those of ratelimit.exempt.
 * @param response Headers, body and texts. By default those of ratelimit.response.
 */
public record PolicyProperties(
        @DefaultValue List<String> paths,
        @DefaultValue List<String> excludePaths,
        @DefaultValue List<String> freePaths,
        @DefaultValue List<String> methods,
        @DefaultValue("after-authentication") WebPolicy.Stage stage,
        @DefaultValue List<String> plans,
        @DefaultValue Map<String, LimitProperties> limits,
        @Nullable LimitProperties failedAuthentications,
        @DefaultValue("1") long cost,
        @Nullable String costResolver,
        @DefaultValue List<String> refundOn,
        boolean shadow,
        @DefaultValue("local") OnOutage onOutage,
        @DefaultValue ExemptProperties exempt,
        @DefaultValue ResponseProperties response) {}
