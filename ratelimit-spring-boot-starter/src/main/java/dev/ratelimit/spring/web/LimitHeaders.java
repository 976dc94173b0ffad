package dev.ratelimit.spring.web;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.Decision;
import dev.ratelimit.Rate;
import dev.ratelimit.Usage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** Turns decisions into the limit headers of each style that their policies ask for. */
final class LimitHeaders {

    private LimitHeaders() {}

    /**
     * Computes the headers.
     *
     * @param lines of every decision on the request so far
     * @param latest the last of those decisions
     */
    static void write(List<Line> lines, Decision latest, BiConsumer<String, String> headers) {
        Set<HeaderStyle> written = EnumSet.of(HeaderStyle.NONE);
        for (Line line : lines) {
            HeaderStyle style = line.limit().reply().headers();
            if (written.add(style)) {
                List<Budget> budgets = Budget.of(lines, style);
                if (!budgets.isEmpty()) {
                    write(style, budgets, latest, headers);
                }
            }
        }
    }

    private static void write(
            HeaderStyle style, List<Budget> budgets, Decision latest, BiConsumer<String, String> headers) {
        List<String> names = style.names();
        Budget shown = Budget.shown(budgets);
        Optional<Duration> resetAfter = latest.admitted() ? shown.resetAfter() : latest.retryAfter();
        if (style == HeaderStyle.IETF) {
            List<String> labels = labels(budgets);
            headers.accept(
                    names.get(0),
                    IntStream.range(0, budgets.size())
                            .mapToObj(i -> labels.get(i) + ";q="
                                    + budgets.get(i).size() + parameter("w", window(budgets.get(i).first)))
                            .collect(joining(", ")));
            headers.accept(
                    names.get(1),
                    labels.get(budgets.indexOf(shown)) + ";r=" + shown.remaining + parameter("t", resetAfter));
            return;
        }
        headers.accept(names.get(0), Long.toString(shown.size()));
        headers.accept(names.get(1), Long.toString(shown.remaining));
        Optional<Duration> reset = style == HeaderStyle.RATELIMIT
                ? resetAfter
                : shown.resetAt().map(at -> Duration.ofMillis(at.toEpochMilli()));
        if (reset.isPresent()) {
            headers.accept(names.get(2), Long.toString(Budget.seconds(reset.get())));
        }
        if (shown.limit.resource() != null) {
            headers.accept(names.get(3), shown.name());
        }
    }

    /** Quoted names, made distinct, since two policies may each have a limit of the same name. */
    private static List<String> labels(List<Budget> budgets) {
        List<String> labels = new ArrayList<>();
        for (Budget budget : budgets) {
            String label = '"' + budget.name() + '"';
            labels.add(labels.contains(label) ? '"' + budget.name() + "#" + (labels.size() + 1) + '"' : label);
        }
        return labels;
    }

    /** The time over which the size is allowed: for a bucket, the time to refill it. A month has no fixed length. */
    private static Optional<Duration> window(Usage usage) {
        Rate rate = usage.rate().orElseThrow();
        long size = usage.size().orElseThrow();
        return rate.period()
                .filter(period -> size > 0)
                .map(period -> period.multipliedBy(size).dividedBy(rate.count()));
    }

    private static String parameter(String name, Optional<Duration> value) {
        return value.map(duration -> ";" + name + "=" + Budget.seconds(duration))
                .orElse("");
    }
}
