package dev.ratelimit;

import dev.ratelimit.store.Action;

/** What one request asks of one limit. Claims on several policies and callers can make one decision. Immutable. */
public final class Claim {

    final Policy policy;
    final CompiledLimit compiled;
    final Caller caller;
    final long cost;
    final Action action;

    private Claim(Policy policy, Limit limit, Caller caller, long cost, Action action) {
        this.policy = policy;
        this.compiled = policy.compiled(limit.name());
        this.caller = caller;
        this.cost = cost;
        this.action = action;
        if (!compiled.limit().equals(limit)) {
            throw new IllegalArgumentException(
                    "That limit '" + limit.name() + "' does not belong to the policy '" + policy.name() + "'");
        }
    }

    /**
     * Asks to spend.
     *
     * @param cost in requests
     * @throws IllegalArgumentException if the cost is below 1, or the limit is not the policy's
     */
    public static Claim of(Policy policy, Limit limit, Caller caller, long cost) {
        if (cost < 1) {
            throw new IllegalArgumentException("A cost must be at least 1, not " + cost);
        }
        return new Claim(policy, limit, caller, cost, limit.shadow() ? Action.SHADOW : Action.ENFORCE);
    }

    /**
     * Asks only for the usage. A free claim spends nothing, and is never refused.
     *
     * @throws IllegalArgumentException if the limit is not the policy's
     */
    public static Claim free(Policy policy, Limit limit, Caller caller) {
        return new Claim(policy, limit, caller, 1, Action.PEEK);
    }
}
