package dev.ratelimit;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one request asks of one limit. Claims on several policies and callers can make one decision. Immutable. */
public final class Claim {

    /** No wait is longer, so that sums of nanoseconds cannot overflow. */
    private static final Duration LONGEST_WAIT = Duration.ofDays(366);

    /**
     * What overrides and bans have done to a claim.
     *
     * @param original the claim without them; null for one that exists only to carry its ban
     */
    record Overridden(
            @Nullable Claim original,
            boolean numbers,
            long extra,
            @Nullable OverrideEntry ban) {}

    final Policy policy;

    /** Who asks. A global limit counts {@link #counted} in its place. */
    final Caller caller;

    final Caller counted;
    final @Nullable String plan;
    final CompiledLimit compiled;
    final long cost;
    final Action action;
    final long maxWaitNanos;
    final @Nullable Overridden overridden;

    private Claim(Policy policy, CompiledLimit standard, Caller caller, long cost, Action action) {
        Limit limit = standard.limit;
        this.policy = policy;
        this.caller = caller;
        this.counted = caller.on(limit);
        this.plan = policy.planOf(caller);
        this.compiled = policy.numbersOf(standard, caller, plan).anchoredAt(counted.anchor);
        this.cost = limit.algorithm() == Algorithm.CONCURRENCY ? 1 : cost;
        this.action = action;
        this.maxWaitNanos = Long.MAX_VALUE;
        this.overridden = null;
    }

    private Claim(Claim claim, CompiledLimit compiled, long maxWaitNanos, @Nullable Overridden overridden) {
        this.policy = claim.policy;
        this.caller = claim.caller;
        this.counted = claim.counted;
        this.plan = claim.plan;
        this.compiled = compiled;
        this.cost = claim.cost;
        this.action = claim.action;
        this.maxWaitNanos = maxWaitNanos;
        this.overridden = overridden;
    }

    /**
     * Asks to spend.
     *
     * @param cost in the limit's {@linkplain Limit#unit() unit}. A concurrency limit takes one slot, whatever it is
     * @throws IllegalArgumentException if the cost is below 1, or the limit is not the policy's
     */
    public static Claim of(Policy policy, Limit limit, Caller caller, long cost) {
        checkCost(cost);
        return of(policy, policy.compiled(limit), caller, cost);
    }

    static Claim of(Policy policy, CompiledLimit standard, Caller caller, long cost) {
        return new Claim(policy, standard, caller, cost, standard.limit.shadow() ? Action.SHADOW : Action.ENFORCE);
    }

    /**
     * Asks to spend from every limit of a policy.
     *
     * @param costsByUnit a unit that is left out costs 1
     * @throws IllegalArgumentException if a cost is below 1, or no limit of the policy counts its unit
     */
    public static List<Claim> all(Policy policy, Caller caller, Map<String, Long> costsByUnit) {
        Map<String, Long> costs = new HashMap<>();
        costsByUnit.forEach((unit, cost) -> costs.put(Names.normalize(unit), cost));
        List<String> units =
                policy.limits().stream().map(Limit::unit).distinct().toList();
        for (String unit : costs.keySet()) {
            if (!units.contains(unit)) {
                throw new IllegalArgumentException("No limit of the policy '%s' counts %s. Its units are %s"
                        .formatted(policy.name(), Names.quote(unit), units));
            }
        }
        return policy.limits().stream()
                .map(limit -> of(policy, limit, caller, costs.getOrDefault(limit.unit(), 1L)))
                .toList();
    }

    /**
     * Asks only for the usage. A free claim spends nothing, and is never refused.
     *
     * @throws IllegalArgumentException if the limit is not the policy's
     */
    public static Claim free(Policy policy, Limit limit, Caller caller) {
        return new Claim(policy, policy.compiled(limit), caller, 1, Action.PEEK);
    }

    /**
     * This claim with a cap on the wait that its limit may cause, below that of the whole decision. With zero, the limit
     * refuses at once. A wait for {@linkplain Limit.Builder#awaitsRefunds refunds} is not capped.
     *
     * @throws IllegalArgumentException if the wait is negative
     */
    public Claim waitingAtMost(Duration maxWait) {
        return new Claim(this, compiled, nanos(maxWait), overridden);
    }

    /** Who asks. */
    public Caller caller() {
        return caller;
    }

    Claim unlimited() {
        return new Claim(this, compiled.with(Allowance.UNLIMITED), maxWaitNanos, null);
    }

    Claim with(CompiledLimit numbers, Overridden how) {
        return new Claim(this, numbers, maxWaitNanos, how);
    }

    /** This claim as it was made, so that overrides can be applied anew. */
    Claim original() {
        return overridden == null || overridden.original() == null ? this : overridden.original();
    }

    /** The ban that keeps it from spending. A free claim has none. */
    @Nullable
    OverrideEntry ban() {
        return overridden == null || !action.charges() ? null : overridden.ban();
    }

    /** Tells whether the cost is more than the limit could ever admit. */
    boolean neverFits() {
        Meter meter = compiled.meter;
        return meter == null ? !compiled.allowance.isUnlimited() : cost > meter.size();
    }

    static void checkCost(long cost) {
        if (cost < 1) {
            throw new IllegalArgumentException("A cost must be at least 1, not " + cost);
        }
    }

    static long nanos(Duration wait) {
        if (wait.isNegative()) {
            throw new IllegalArgumentException("A wait must not be negative, as " + wait + " is");
        }
        return (wait.compareTo(LONGEST_WAIT) > 0 ? LONGEST_WAIT : wait).toNanos();
    }
}
