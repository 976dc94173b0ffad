package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Usage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Limits that are reported as one: the first one's size and reset, and what the tightest has left. */
final class Budget {

    final WebLimit limit;
    final Usage first;
    long remaining;

    /** The limit that refused with the longest wait. */
    private @Nullable Usage refusal;

    private Budget(Line line) {
        limit = line.limit();
        first = line.usage();
        remaining = Long.MAX_VALUE;
    }

    /** The budgets that a style reports, in the order of declaration; none if any of them is not known. */
    static List<Budget> of(List<Line> lines, HeaderStyle style) {
        List<Budget> budgets = new ArrayList<>(2);
        for (Line line : lines) {
            if (line.limit().reply().headers() != style || !isReported(line)) {
                continue;
            }
            if (!line.usage().known()) {
                return List.of();
            }
            find(budgets, line).add(line.usage());
        }
        return budgets;
    }

    /** The first that refused, or else the first of those with the fewest requests left. */
    static Budget shown(List<Budget> budgets) {
        Budget shown = budgets.get(0);
        for (Budget budget : budgets) {
            if (budget.refusal != null) {
                return budget;
            }
            shown = budget.remaining < shown.remaining ? budget : shown;
        }
        return shown;
    }

    static long seconds(Duration duration) {
        return duration.toSeconds() + (duration.toNanosPart() > 0 ? 1 : 0);
    }

    long size() {
        return first.size().orElseThrow();
    }

    String name() {
        return requireNonNullElse(limit.resource(), first.limit().name());
    }

    /** The time until the reset, or this budget's own wait if it refused. Empty where no wait helps. */
    Optional<Duration> resetAfter() {
        return refusal == null ? first.resetAfter() : refusal.retryAfter();
    }

    Optional<Instant> resetAt() {
        return first.resetAt()
                .flatMap(at -> resetAfter()
                        .map(after -> at.minus(first.resetAfter().orElseThrow()).plus(after)));
    }

    private void add(Usage usage) {
        remaining = Math.min(remaining, usage.remaining().orElseThrow());
        if (usage.refused() && (refusal == null || wait(usage) > wait(refusal))) {
            refusal = usage;
        }
    }

    private static long wait(Usage usage) {
        return usage.retryAfter().map(Duration::toMillis).orElse(Long.MAX_VALUE);
    }

    private static boolean isReported(Line line) {
        WebLimit.Report report = line.limit().report();
        return !line.usage().limit().shadow()
                && line.usage().size().isPresent()
                && (report == WebLimit.Report.ALWAYS
                        || (report == WebLimit.Report.ON_REFUSAL && line.usage().refused()));
    }

    private static Budget find(List<Budget> budgets, Line line) {
        String resource = line.limit().resource();
        for (Budget budget : budgets) {
            if (resource != null
                    && resource.equals(budget.limit.resource())
                    && budget.limit.policy().equals(line.limit().policy())) {
                return budget;
            }
        }
        Budget budget = new Budget(line);
        budgets.add(budget);
        return budget;
    }
}
