package dev.ratelimit;

import dev.ratelimit.store.Action;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether requests may go ahead. Thread-safe: an application needs one.
 *
 * <p>No method waits for a limit to have room. On Redis, each blocks for a round trip, and at most until the store's
 * timeout. A store that fails never makes a decision throw: see {@link OnOutage}.
 */
public final class RateLimiter {

    /** The most claims in one decision. */
    public static final int MAX_CLAIMS = 256;

    private final Store store;
    private final Consumer<Decision> listener;
    private final Thresholds thresholds;
    private final boolean enabled;

    /** A limiter on a store, which stays the caller's to close. */
    public RateLimiter(Store store) {
        this(store, decision -> {});
    }

    /**
     * A limiter that tells a listener of each attempt to spend.
     *
     * @param listener runs on the deciding thread, so it must be quick and must not throw
     */
    public RateLimiter(Store store, Consumer<Decision> listener) {
        this(store, listener, true);
    }

    private RateLimiter(Store store, Consumer<Decision> listener, boolean enabled) {
        this.store = store;
        this.listener = listener;
        this.thresholds = new Thresholds(store);
        this.enabled = enabled;
    }

    /** A limiter to which every limit is unlimited. */
    public static RateLimiter disabled() {
        return new RateLimiter(operations -> CompletableFuture.completedFuture(List.of()), decision -> {}, false);
    }

    /** Spends one request from every limit of the policy, or from none. */
    public Decision tryAcquire(Policy policy, Caller caller) {
        return tryAcquire(policy, caller, 1);
    }

    /**
     * Spends the cost from every limit of the policy, or from none.
     *
     * @throws IllegalArgumentException if the cost is below 1
     */
    public Decision tryAcquire(Policy policy, Caller caller, long cost) {
        List<Claim> claims = new ArrayList<>(policy.limits().size());
        for (Limit limit : policy.limits()) {
            claims.add(Claim.of(policy, limit, caller, cost));
        }
        return tryAcquire(claims);
    }

    /**
     * Grants all the claims, or none.
     *
     * @throws IllegalArgumentException if two claims name one limit and caller, or there are over {@link #MAX_CLAIMS}
     */
    public Decision tryAcquire(List<Claim> claims) {
        Decision decision = decide(claims);
        for (Claim claim : claims) {
            if (claim.action.charges()) {
                listener.accept(decision);
                break;
            }
        }
        return decision;
    }

    /** Reads a caller's usage of every limit of the policy. Spends nothing, and is always admitted. */
    public Decision usage(Policy policy, Caller caller) {
        return decide(policy.limits().stream()
                .map(limit -> Claim.free(policy, limit, caller))
                .toList());
    }

    /**
     * Gives back what a decision charged, as far as it is still counted: a later window or period is never touched.
     * Skips what was not charged, and what was given back before.
     *
     * @param usages any of the {@link Decision#usages()} of one decision or of several
     * @throws IllegalArgumentException if one of the limits is not {@linkplain Limit.Builder#refundable refundable}
     */
    public void refund(List<Usage> usages) {
        for (Usage usage : usages) {
            if (!usage.limit().refundable()) {
                throw new IllegalArgumentException("The limit '%s' of the policy '%s' is not declared refundable"
                        .formatted(usage.limit().name(), usage.policy().name()));
            }
        }
        List<Operation> refunds =
                usages.stream().map(Usage::takeRefund).filter(Objects::nonNull).toList();
        for (int from = 0; from < refunds.size(); from += MAX_CLAIMS) {
            store.apply(refunds.subList(from, Math.min(from + MAX_CLAIMS, refunds.size())))
                    .join();
        }
    }

    /**
     * Forgets a caller's usage of every limit of the policy. Other nodes may go on refusing it for up to a second.
     *
     * @throws StoreException if Redis is away
     */
    public void reset(Policy policy, Caller caller) {
        List<Operation> resets = policy.limits().stream()
                .map(limit -> new Operation(
                        Action.RESET, policy.compiled(limit.name()).anyMeter(), caller.digest(), 0))
                .toList();
        if (store.apply(resets).join().stream().anyMatch(reading -> reading.source() != Reading.Source.STORE)) {
            throw new StoreException("The store is away, so the usage may not have been reset. Try again later");
        }
    }

    private Decision decide(List<Claim> claims) {
        checkDistinct(claims);
        int count = claims.size();
        @Nullable String[] plans = new String[count];
        CompiledLimit.Tier[] tiers = new CompiledLimit.Tier[count];
        Verdict best = Verdict.ADMITTED;
        for (int i = 0; i < count; i++) {
            Claim claim = claims.get(i);
            plans[i] = claim.policy.planOf(claim.caller);
            tiers[i] = enabled
                    ? claim.policy.tierOf(claim.compiled, claim.caller, plans[i])
                    : CompiledLimit.Tier.UNLIMITED;
            if (best.charges(claim.action) && Usage.neverFits(claim, tiers[i])) {
                best = claim.action == Action.ENFORCE ? Verdict.REFUSED : Verdict.SHADOW_REFUSED;
            }
        }

        List<Operation> operations = best.restrict(operations(claims, tiers));
        List<Reading> readings =
                operations.isEmpty() ? List.of() : store.apply(operations).join();
        Verdict verdict = Verdict.of(operations, readings);

        Usage[] usages = new Usage[count];
        boolean unavailable = false;
        for (int i = 0, next = 0; i < count; i++) {
            Reading reading = null;
            boolean charged = false;
            if (tiers[i].meter() != null) {
                reading = readings.get(next);
                charged = verdict.charges(operations.get(next++).action());
            }
            usages[i] = new Usage(claims.get(i), plans[i], tiers[i], reading, charged);
            unavailable |= usages[i].unavailable();
        }
        Outcome outcome = best == Verdict.REFUSED
                ? Outcome.REFUSED
                : unavailable ? Outcome.UNAVAILABLE : verdict == Verdict.REFUSED ? Outcome.REFUSED : Outcome.ADMITTED;
        List<Usage> all = List.of(usages);
        return new Decision(outcome, all, thresholds.passed(all));
    }

    private static List<Operation> operations(List<Claim> claims, CompiledLimit.Tier[] tiers) {
        List<Operation> operations = new ArrayList<>(tiers.length);
        for (int i = 0; i < tiers.length; i++) {
            Claim claim = claims.get(i);
            Meter meter = tiers[i].meter();
            if (meter != null) {
                operations.add(
                        new Operation(claim.action, meter, claim.caller.digest(), Math.min(claim.cost, meter.size())));
            }
        }
        return operations;
    }

    private static void checkDistinct(List<Claim> claims) {
        if (claims.size() > MAX_CLAIMS) {
            throw new IllegalArgumentException(
                    "A decision has at most " + MAX_CLAIMS + " claims, not " + claims.size());
        }
        for (int i = 1; i < claims.size(); i++) {
            Claim claim = claims.get(i);
            for (Claim earlier : claims.subList(0, i)) {
                if (claim.compiled
                                .anyMeter()
                                .identity()
                                .equals(earlier.compiled.anyMeter().identity())
                        && claim.caller.digest().equals(earlier.caller.digest())) {
                    throw new IllegalArgumentException(
                            "Two claims name the limit '%s' of the policy '%s' for one caller. Add their costs"
                                    .formatted(claim.compiled.limit().name(), claim.policy.name()));
                }
            }
        }
    }
}
