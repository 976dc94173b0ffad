package dev.ratelimit.spring.internal.openapi;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Unit;
import java.util.Locale;
import org.springframework.util.StringUtils;

/** Describes a limit to the readers of an API's documentation. */
final class LimitSentences {

    private LimitSentences() {}

    static String of(LimitRule rule, PolicyUse use, String method) {
        Limit limit = rule.limit();
        boolean failures = rule.equals(use.policy().failedAuthentications());
        boolean slots = limit.algorithm() == Algorithm.CONCURRENCY;
        Unit unit = use.unit(rule);
        String zone = limit.algorithm() == Algorithm.QUOTA
                ? ", " + limit.zone().getId().replaceFirst("^Z$", "UTC")
                : "";
        return "%s%s, %s (%s%s).%s%s"
                .formatted(
                        failures
                                ? "Failed authentications: "
                                : unit.name().equals(Limit.REQUESTS) ? "" : StringUtils.capitalize(unit.name()) + ": ",
                        limit.allowance(),
                        limit.global()
                                ? "for all callers together"
                                : rule.key().parts().stream()
                                        .map(LimitSentences::noun)
                                        .collect(joining(" and ", "for each ", "")),
                        limit.algorithm().name().toLowerCase(Locale.ROOT).replace('_', ' '),
                        zone,
                        limit.plans().entrySet().stream()
                                .map(plan -> " On the plan " + plan.getKey() + ": " + plan.getValue() + ".")
                                .collect(joining()),
                        failures || slots
                                ? ""
                                : !unit.sources().isEmpty()
                                        ? " The cost depends on the request."
                                        : unit.fixedCost(method) > 1
                                                ? " A call counts as " + unit.fixedCost(method) + "."
                                                : "");
    }

    private static String noun(Source part) {
        return switch (part.type()) {
            case CALLER -> "caller";
            case IP -> "client address";
            case ROUTE -> "route";
            case HEADER, PATH, PARAM, QUERY, CLAIM -> "`" + part.name() + "`";
            case GLOBAL, BEAN, RESPONSE_HEADER, RESPONSE_BODY, EXPRESSION -> "key";
        };
    }
}
