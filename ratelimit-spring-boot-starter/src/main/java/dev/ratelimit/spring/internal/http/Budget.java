package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.internal.policy.AppliedLimit;
import dev.ratelimit.spring.internal.policy.Figures;
import dev.ratelimit.spring.internal.policy.LimitRule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** Limits that are reported as one: the first one's size and reset, and what the tightest has left. */
final class Budget {

    final AppliedLimit first;
    long remaining = Long.MAX_VALUE;

    private final List<Usage> usages = new ArrayList<>(1);

    private Budget(AppliedLimit first) {
        this.first = first;
    }

    /** The budgets of the limits that are wanted, in the order of declaration; none if any of them is not known. */
    static List<Budget> of(List<AppliedLimit> limits, Predicate<AppliedLimit> wanted) {
        List<Budget> budgets = new ArrayList<>(2);
        for (AppliedLimit limit : limits) {
            if (limit.usage().size().isPresent() && wanted.test(limit)) {
                if (!limit.usage().known()) {
                    return List.of();
                }
                Budget budget = find(budgets, limit);
                budget.usages.add(limit.usage());
                budget.remaining =
                        Math.min(budget.remaining, limit.usage().remaining().orElseThrow());
            }
        }
        return budgets;
    }

    /** The first that refused, or else the first of those with room for the fewest such requests. */
    static Budget shown(List<Budget> budgets) {
        Budget shown = budgets.get(0);
        for (int i = 1; i < budgets.size() && shown.refusal().isEmpty(); i++) {
            Budget budget = budgets.get(i);
            shown = budget.refusal().isPresent() || budget.room() < shown.room() ? budget : shown;
        }
        return shown;
    }

    long size() {
        return first.usage().size().orElseThrow();
    }

    String name() {
        return requireNonNullElse(
                first.rule().response().resource(), first.usage().limit().name());
    }

    boolean countsSlots() {
        return first.usage().limit().algorithm() == Algorithm.CONCURRENCY;
    }

    /** The time until the reset, or this budget's own wait if it refused. Empty where no wait helps. */
    Optional<Duration> resetAfter() {
        Optional<Usage> refusal = refusal();
        return refusal.isPresent() ? refusal.get().retryAfter() : first.usage().resetAfter();
    }

    Figures figures(Decision decision) {
        return new Figures(name(), first.usage(), OptionalLong.of(remaining), decision.retryAfter(), null);
    }

    private Optional<Usage> refusal() {
        return Decision.longestWait(usages);
    }

    /** Slots come back at once, so a client cannot pace itself by them. */
    private long room() {
        return countsSlots()
                ? Long.MAX_VALUE
                : first.unit().name().equals(Limit.REQUESTS)
                        ? remaining
                        : remaining / Math.max(1, first.usage().cost());
    }

    /** A limit appears twice for a key with two values, or after a forward. */
    private static Budget find(List<Budget> budgets, AppliedLimit limit) {
        LimitRule rule = limit.rule();
        String resource = rule.response().resource();
        for (Budget budget : budgets) {
            LimitRule other = budget.first.rule();
            if (other.equals(rule)
                    || (resource != null
                            && resource.equals(other.response().resource())
                            && other.policy().equals(rule.policy())
                            && other.limit().unit().equals(rule.limit().unit()))) {
                return budget;
            }
        }
        Budget budget = new Budget(limit);
        budgets.add(budget);
        return budget;
    }
}
