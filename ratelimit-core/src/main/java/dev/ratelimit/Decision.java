package dev.ratelimit;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The answer to one request: whether it may go ahead, and where it stands with each limit. Thread-safe. */
public final class Decision {

    private final Outcome outcome;
    private final List<Usage> usages;
    private final Permit permit;
    final List<QuotaEvent> events;

    Decision(Outcome outcome, List<Usage> usages, Permit permit, List<QuotaEvent> events) {
        this.outcome = outcome;
        this.usages = usages;
        this.permit = permit;
        this.events = events;
    }

    /** How the decision came out. */
    public Outcome outcome() {
        return outcome;
    }

    /** Tells whether the request may go ahead. */
    public boolean admitted() {
        return outcome == Outcome.ADMITTED;
    }

    /** The usage of each limit, in the order of the claims. */
    public List<Usage> usages() {
        return usages;
    }

    /**
     * The usage of the first limit of this name.
     *
     * @throws IllegalArgumentException if the decision has none
     */
    public Usage usage(String limit) {
        String name = Names.normalize(limit);
        for (Usage usage : usages) {
            if (usage.limit().name().equals(name)) {
                return usage;
            }
        }
        throw new IllegalArgumentException("No limit is named %s. The limits are %s"
                .formatted(
                        Names.quote(limit),
                        usages.stream().map(usage -> usage.limit().name()).toList()));
    }

    /**
     * The limit that explains why the request was not admitted: the one with the longest wait, or the first of those.
     * For {@link Outcome#UNAVAILABLE}, the first whose state was needed. Empty if admitted.
     */
    public Optional<Usage> refusedBy() {
        return outcome == Outcome.UNAVAILABLE
                ? usages.stream().filter(Usage::unavailable).findFirst()
                : longestWait(usages);
    }

    /**
     * Of the limits that refused, the first with the longest wait. A ban comes first, and then a cost that can never fit.
     *
     * @hidden
     */
    public static Optional<Usage> longestWait(List<Usage> usages) {
        Usage longest = null;
        for (Usage usage : usages) {
            if (usage.refused()
                    && (longest == null
                            || (usage.banned() == longest.banned()
                                    ? waitOf(usage) > waitOf(longest)
                                    : usage.banned()))) {
                longest = usage;
            }
        }
        return Optional.ofNullable(longest);
    }

    /**
     * The wait after which the same request passes, if nobody else spends the budget. Empty if admitted or unavailable,
     * or if the cost is larger than a limit, so that no wait can help.
     */
    public Optional<Duration> retryAfter() {
        return outcome == Outcome.REFUSED ? refusedBy().flatMap(Usage::retryAfter) : Optional.empty();
    }

    /** What the request must settle when it ends. If it was not admitted, there is nothing to settle. */
    public Permit permit() {
        return permit;
    }

    /**
     * The quota thresholds that this decision reports. Each is reported once per period, across all instances. A
     * reservation reports none: its settlement tells the limiter's listener.
     */
    public List<PassedThreshold> passedThresholds() {
        return events.isEmpty()
                ? List.of()
                : events.stream()
                        .filter(PassedThreshold.class::isInstance)
                        .map(PassedThreshold.class::cast)
                        .toList();
    }

    @Override
    public String toString() {
        return outcome + " " + usages;
    }

    Decision with(List<QuotaEvent> events) {
        return events.isEmpty() ? this : new Decision(outcome, usages, permit, events);
    }

    private static long waitOf(Usage usage) {
        return usage.retryAfter().map(Duration::toMillis).orElse(Long.MAX_VALUE);
    }
}
