package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Decision;
import dev.ratelimit.Outcome;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.Refusal;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.policy.AppliedLimit;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.Figures;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Template;
import dev.ratelimit.spring.internal.policy.Unit;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a request that is not admitted. A filter writes it straight to the response.
 *
 * @param headers besides those of {@link RequestState#headers}, which they replace where the names are the same
 * @param writer {@code CUSTOM} or {@code EXCEPTION} if the application writes the body. If that fails, this body is sent
 * @param refusal null for a request that is invalid
 */
public record RefusalResponse(
        int status,
        Map<String, String> headers,
        String contentType,
        String body,
        BodyFormat writer,
        @Nullable RateLimitExceededException refusal) {

    /** For a filter's own refusal. */
    static RefusalResponse of(RequestState state, RateLimitExceededException exceeded) {
        Usage refusedBy = exceeded.refusal().refusedBy();
        ResponseForm form = state.charges.applied().stream()
                .filter(applied -> applied.usage().equals(refusedBy))
                .findFirst()
                .orElseThrow()
                .rule()
                .responseTo(refusedBy);
        return of(exceeded, form, state.rules.bodyOf(form), new LinkedHashMap<>());
    }

    /**
     * For what a limited method threw and no exception handler took. The headers describe that method's limits.
     *
     * @param catalog the current one, since a bean that is made late may bring a policy that the rules lack
     * @return null if the failure has another cause
     */
    public static @Nullable RefusalResponse ofUnhandled(HttpRules rules, Catalog catalog, Throwable failure) {
        Throwable cause = failure;
        for (int depth = 0; cause != null && depth < 16; depth++, cause = cause.getCause()) {
            if (cause instanceof InvalidRequestException invalid) {
                return of(invalid);
            }
            if (cause instanceof RateLimitExceededException exceeded) {
                return ofMethod(rules, catalog, exceeded);
            }
        }
        return null;
    }

    private static RefusalResponse ofMethod(HttpRules rules, Catalog catalog, RateLimitExceededException exceeded) {
        Map<String, String> headers = new LinkedHashMap<>();
        LimitHeaders.write(
                exceeded.decision().usages().stream()
                        .flatMap(usage -> catalog
                                .policies()
                                .ruleOf(usage)
                                .map(rule -> new AppliedLimit(
                                        rule, Unit.of(usage.limit().unit()), usage))
                                .stream())
                        .toList(),
                exceeded.decision(),
                headers::put);
        ResponseForm form = catalog.responseFor(exceeded.refusal().refusedBy());
        return of(
                exceeded,
                form,
                rules.bodyOf(form) == BodyFormat.EXCEPTION ? BodyFormat.PROBLEM : rules.bodyOf(form),
                headers);
    }

    public static RefusalResponse of(InvalidRequestException invalid) {
        BodyFormat format = invalid.format() == BodyFormat.ENVELOPE || invalid.format() == BodyFormat.OAUTH
                ? invalid.format()
                : BodyFormat.PROBLEM;
        return new RefusalResponse(
                invalid.status(), Map.of(), format.contentType(), RefusalBodies.of(format, invalid), format, null);
    }

    private static RefusalResponse of(
            RateLimitExceededException exceeded, ResponseForm form, BodyFormat format, Map<String, String> headers) {
        Refusal refusal = exceeded.refusal();
        Decision decision = refusal.decision();
        boolean unavailable = decision.outcome() == Outcome.UNAVAILABLE;
        (unavailable ? Optional.of(Duration.ofSeconds(1)) : decision.retryAfter())
                .filter(wait -> form.retryAfter())
                .ifPresent(wait -> headers.put("Retry-After", Long.toString(Math.max(1, Figures.seconds(wait)))));
        Figures figures = form.figures(decision, refusal.refusedBy(), refusal.message());
        if (!unavailable) {
            form.refusalHeaders()
                    .forEach((name, template) ->
                            Optional.ofNullable(template.render(figures)).ifPresent(value -> headers.put(name, value)));
        }
        Template template = form.template();
        return template != null && !unavailable
                ? new RefusalResponse(
                        refusal.status(),
                        headers,
                        template.contentType(),
                        requireNonNull(template.render(figures)),
                        format,
                        exceeded)
                : new RefusalResponse(
                        refusal.status(),
                        headers,
                        format.contentType(),
                        RefusalBodies.of(format, refusal),
                        format,
                        exceeded);
    }
}
