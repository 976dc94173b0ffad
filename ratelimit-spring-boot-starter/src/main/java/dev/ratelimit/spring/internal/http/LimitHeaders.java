package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.internal.policy.AppliedLimit;
import dev.ratelimit.spring.internal.policy.Figures;
import dev.ratelimit.spring.internal.policy.HeaderStyle;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Template;
import dev.ratelimit.spring.internal.policy.Unit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.springframework.util.LinkedCaseInsensitiveMap;

/** Turns decisions into the limit headers of each style that their policies ask for, and the application's own. */
final class LimitHeaders {

    private LimitHeaders() {}

    /**
     * Computes the headers.
     *
     * @param all the limits of every decision on the request so far
     * @param latest the last of those decisions
     */
    static void write(List<AppliedLimit> all, Decision latest, BiConsumer<String, String> headers) {
        // A ban reads no usage, so only the limits that it closes have anything to tell.
        List<AppliedLimit> limits = !latest.admitted()
                        && latest.refusedBy().flatMap(Usage::ban).isPresent()
                ? all.stream().filter(limit -> limit.usage().ban().isPresent()).toList()
                : all;
        boolean hasExtras = false;
        for (int i = 0; i < limits.size(); i++) {
            AppliedLimit limit = limits.get(i);
            HeaderStyle style = limit.rule().response().headers();
            hasExtras |= !limit.rule().response().extraHeaders().isEmpty();
            List<Budget> budgets = style != HeaderStyle.NONE && firstWith(style, limits) == i
                    ? Budget.of(limits, it -> it.rule().response().headers() == style && isReported(it))
                    : List.of();

            if (!budgets.isEmpty()) {
                Budget shown = Budget.shown(budgets);
                Optional<Duration> reset = latest.admitted() ? shown.resetAfter() : latest.retryAfter();
                if (style == HeaderStyle.IETF) {
                    writeIetf(budgets, shown, reset, headers);
                } else {
                    write(style, shown, reset, latest, headers);
                }
            }
        }
        if (hasExtras) {
            writeExtras(limits, latest, headers);
        }
    }

    private static int firstWith(HeaderStyle style, List<AppliedLimit> limits) {
        int index = 0;
        while (limits.get(index).rule().response().headers() != style) {
            index++;
        }
        return index;
    }

    private static boolean isReported(AppliedLimit limit) {
        return limit.rule().isReported(limit.usage().refused());
    }

    private static void write(
            HeaderStyle style,
            Budget shown,
            Optional<Duration> resetAfter,
            Decision latest,
            BiConsumer<String, String> headers) {
        List<String> names = style.names();
        headers.accept(names.get(0), Long.toString(shown.size()));
        headers.accept(names.get(1), Long.toString(shown.remaining));
        Optional<Long> reset = style == HeaderStyle.RATELIMIT
                ? resetAfter.map(Figures::seconds)
                : shown.resetAfter().map(shown.figures(latest)::epochSecondAfter);
        reset.ifPresent(seconds -> headers.accept(names.get(2), Long.toString(seconds)));
        if (shown.first.rule().response().resource() != null) {
            headers.accept(names.get(3), shown.name());
        }
    }

    /** Draft 11 calls the remainder and its window r and t, and draft 12 a and w. The tightest budget comes first. */
    private static void writeIetf(
            List<Budget> budgets, Budget shown, Optional<Duration> reset, BiConsumer<String, String> headers) {
        List<String> labels = new ArrayList<>();
        List<String> policies = new ArrayList<>();
        List<String> states = new ArrayList<>();
        for (Budget budget : budgets) {
            // Two policies may each have a limit of the same name.
            String label =
                    '"' + budget.name() + (labels.contains(budget.name()) ? "#" + (labels.size() + 1) : "") + '"';
            labels.add(budget.name());
            Usage usage = budget.first.usage();
            policies.add(label + ";q=" + budget.size() + quotaUnit(budget) + parameter("w", window(usage)));
            Optional<Duration> after = budget.equals(shown) ? reset : budget.resetAfter();
            states.add(
                    budget.equals(shown) ? 0 : states.size(),
                    label + ";r=" + budget.remaining + parameter("t", after) + ";a=" + budget.remaining
                            + parameter("w", after)
                            + (usage.cost() > 1 ? ";c=" + Math.min(usage.cost(), 999_999_999_999_999L) : ""));
        }
        headers.accept(HeaderStyle.IETF.names().get(0), String.join(", ", policies));
        headers.accept(HeaderStyle.IETF.names().get(1), String.join(", ", states));
    }

    /** A header that several limits have describes the tightest of them. */
    private static void writeExtras(List<AppliedLimit> limits, Decision latest, BiConsumer<String, String> headers) {
        Map<String, Map<AppliedLimit, Template>> byName = new LinkedCaseInsensitiveMap<>(Locale.ROOT);
        for (AppliedLimit limit : limits) {
            for (ResponseForm.Header header : limit.rule().response().extraHeaders()) {
                if (header.own() ? !limit.usage().limit().shadow() : isReported(limit)) {
                    byName.computeIfAbsent(header.name(), name -> new LinkedHashMap<>())
                            .put(limit, header.value());
                }
            }
        }
        byName.forEach((name, templates) -> {
            List<Budget> budgets = Budget.of(limits, templates::containsKey);
            Budget shown = budgets.isEmpty() ? null : Budget.shown(budgets);
            AppliedLimit limit = shown == null ? templates.keySet().iterator().next() : shown.first;
            String value = requireNonNull(templates.get(limit))
                    .render(
                            shown == null
                                    ? limit.rule().response().figures(latest, limit.usage(), null)
                                    : shown.figures(latest));
            if (value != null) {
                headers.accept(name, value);
            }
        });
    }

    private static String quotaUnit(Budget budget) {
        String unit = budget.countsSlots()
                ? "concurrent-requests"
                : budget.first.unit().name();
        return unit.equals(Limit.REQUESTS)
                ? ""
                : ";qu=\"" + (unit.equals(Unit.RESPONSE_BYTES) ? "content-bytes" : unit) + '"';
    }

    /** The time over which the size is allowed: for a bucket, the time to refill it. A month has no fixed length. */
    private static Optional<Duration> window(Usage usage) {
        long size = usage.size().orElseThrow();
        return usage.rate()
                .filter(rate -> size > 0)
                .flatMap(rate ->
                        rate.period().map(period -> period.multipliedBy(size).dividedBy(rate.count())));
    }

    private static String parameter(String name, Optional<Duration> value) {
        return value.map(duration -> ";" + name + "=" + Figures.seconds(duration))
                .orElse("");
    }
}
