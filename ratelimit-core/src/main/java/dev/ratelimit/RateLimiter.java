package dev.ratelimit;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Decides whether requests may go ahead. Thread-safe: an application needs one.
 *
 * <p>{@code tryAcquire} answers at once, and {@code acquire} lets a request wait for its turn. On Redis each blocks for
 * a round trip, or until the store's timeout. A decision that reports a quota's threshold or overage makes a second round
 * trip. The forms that end in {@code Async} never block. In every form, a request may wait up to 10 s for a limit that
 * {@linkplain Limit.Builder#awaitsRefunds awaits refunds}. A store that fails never makes a decision throw: see
 * {@link OnOutage}.
 *
 * <p>Waiters are served in order, across instances. A request that does not wait may pass them. A waiter is refused
 * at once if it cannot be served in time, or if there are too many. A limiter has room for 10,000 waiters, 128 of them
 * blocked threads. One caller's limits have room for 5,000, 96 of them blocked threads.
 */
public final class RateLimiter {

    /** The most claims in one decision. */
    public static final int MAX_CLAIMS = 256;

    /**
     * How many threads may wait for their turn by default.
     *
     * @hidden
     */
    public static final int MAX_BLOCKED_THREADS = 128;

    private final Store store;
    private final WaitingRoom waitingRoom;
    private final Settlements settlements;
    private final Overrides overrides;
    private final Decider decider;

    /** A limiter on a store, which stays the caller's to close. Every constructor blocks to read the overrides. */
    public RateLimiter(Store store) {
        this(store, decision -> {});
    }

    /**
     * A limiter that tells a listener of each attempt to spend, once however long it waited.
     *
     * @param listener runs on the thread that gets the decision, so it must be quick and must not throw
     */
    public RateLimiter(Store store, Consumer<Decision> listener) {
        this(store, listener, event -> {});
    }

    /**
     * A limiter that also tells of quotas' thresholds and overage, from decisions and from settlements.
     *
     * @param quotaListener like the other, never runs on the store's I/O thread, and must be quick
     */
    public RateLimiter(Store store, Consumer<Decision> listener, Consumer<QuotaEvent> quotaListener) {
        this(store, listener, quotaListener, MAX_BLOCKED_THREADS);
    }

    /**
     * A limiter for threads that are scarce.
     *
     * @param maxBlockedThreads how many may wait in {@code acquire}; three quarters of them for one caller's limits
     * @hidden
     */
    public RateLimiter(
            Store store, Consumer<Decision> listener, Consumer<QuotaEvent> quotaListener, int maxBlockedThreads) {
        this(store, listener, quotaListener, maxBlockedThreads, true);
    }

    private RateLimiter(
            Store store,
            Consumer<Decision> listener,
            Consumer<QuotaEvent> quotaListener,
            int maxBlockedThreads,
            boolean enabled) {
        if (maxBlockedThreads < 0) {
            throw new IllegalArgumentException(
                    "The number of blocked threads cannot be negative: " + maxBlockedThreads);
        }
        this.store = store;
        QuotaEvents events = new QuotaEvents(store, quotaListener);
        this.waitingRoom = new WaitingRoom(store, maxBlockedThreads);
        this.settlements = new Settlements(store, waitingRoom, events);
        this.overrides = new Overrides(store, waitingRoom::overridesChanged);
        this.decider = new Decider(store, overrides.index, waitingRoom, settlements, events, listener, enabled);
    }

    /**
     * A limiter to which every limit is unlimited.
     *
     * @hidden
     */
    public static RateLimiter disabled() {
        Store empty = operations -> completedFuture(operations.stream()
                .map(it -> new Reading(0, 0, Reading.FITS, 0))
                .toList());
        return new RateLimiter(empty, decision -> {}, event -> {}, 0, false);
    }

    /** The overrides and bans that this limiter's decisions obey. */
    public Overrides overrides() {
        return overrides;
    }

    /** Spends one request from every limit of the policy, or from none. */
    public Decision tryAcquire(Policy policy, Caller caller) {
        return tryAcquire(policy, caller, 1);
    }

    /**
     * Spends from every limit of the policy, or from none.
     *
     * @param cost for the limits that count requests. One in another unit reserves 1
     * @throws IllegalArgumentException if the cost is below 1
     */
    public Decision tryAcquire(Policy policy, Caller caller, long cost) {
        return policy.standards.length == 1
                ? decider.tryAcquire(claim(policy, 0, caller, cost))
                : decider.tryAcquire(claims(policy, caller, cost));
    }

    /**
     * Spends from every limit of the policy, or from none.
     *
     * @param costsByUnit a unit that is left out costs 1
     * @throws IllegalArgumentException if a cost is below 1, or no limit of the policy counts its unit
     */
    public Decision tryAcquire(Policy policy, Caller caller, Map<String, Long> costsByUnit) {
        return tryAcquire(Claim.all(policy, caller, costsByUnit));
    }

    /**
     * Grants all the claims, or none.
     *
     * @throws IllegalArgumentException if two claims name one limit and caller, or there are over {@link #MAX_CLAIMS}
     */
    public Decision tryAcquire(List<Claim> claims) {
        return claims.size() == 1
                ? decider.tryAcquire(claims.get(0))
                : decider.tryAcquire(claims.toArray(new Claim[0]));
    }

    /** As {@link #tryAcquire(Policy, Caller)}, without blocking. */
    public CompletableFuture<Decision> tryAcquireAsync(Policy policy, Caller caller) {
        return tryAcquireAsync(policy, caller, 1);
    }

    /** As {@link #tryAcquire(Policy, Caller, long)}, without blocking. */
    public CompletableFuture<Decision> tryAcquireAsync(Policy policy, Caller caller, long cost) {
        return acquireAsync(policy, caller, cost, Duration.ZERO);
    }

    /** As {@link #tryAcquire(List)}, without blocking. */
    public CompletableFuture<Decision> tryAcquireAsync(List<Claim> claims) {
        return acquireAsync(claims, Duration.ZERO);
    }

    /** As {@link #acquire(List, Duration)}, for one request on every limit of the policy. */
    public Decision acquire(Policy policy, Caller caller, Duration maxWait) throws InterruptedException {
        return acquire(policy, caller, 1, maxWait);
    }

    /** As {@link #acquire(List, Duration)}, with a cost as in {@link #tryAcquire(Policy, Caller, long)}. */
    public Decision acquire(Policy policy, Caller caller, long cost, Duration maxWait) throws InterruptedException {
        return decider.acquire(claims(policy, caller, cost), maxWait);
    }

    /**
     * Blocks until all the claims are granted, or until it is clear that they cannot be in time.
     *
     * @throws InterruptedException having spent nothing
     * @throws IllegalArgumentException as {@link #tryAcquire(List)} does, or if the wait is negative
     */
    public Decision acquire(List<Claim> claims, Duration maxWait) throws InterruptedException {
        return decider.acquire(claims.toArray(new Claim[0]), maxWait);
    }

    /** As {@link #acquire(Policy, Caller, Duration)}, without blocking. */
    public CompletableFuture<Decision> acquireAsync(Policy policy, Caller caller, Duration maxWait) {
        return acquireAsync(policy, caller, 1, maxWait);
    }

    /** As {@link #acquire(Policy, Caller, long, Duration)}, without blocking. */
    public CompletableFuture<Decision> acquireAsync(Policy policy, Caller caller, long cost, Duration maxWait) {
        return decider.acquireAsync(claims(policy, caller, cost), maxWait, Background.CALLBACKS);
    }

    /** As {@link #acquireAsync(List, Duration, Executor)}, on a small pool that all limiters share. */
    public CompletableFuture<Decision> acquireAsync(List<Claim> claims, Duration maxWait) {
        return acquireAsync(claims, maxWait, Background.CALLBACKS);
    }

    /**
     * As {@link #acquire(List, Duration)}, without blocking. Cancelling the future spends nothing, even if the store is
     * deciding just then.
     *
     * @param executor runs the listeners and completes the future, unless the answer is there at once
     */
    public CompletableFuture<Decision> acquireAsync(List<Claim> claims, Duration maxWait, Executor executor) {
        return decider.acquireAsync(claims.toArray(new Claim[0]), maxWait, executor);
    }

    /** Reads a caller's usage of every limit of the policy. Spends nothing, and is always admitted. */
    public Decision usage(Policy policy, Caller caller) {
        return tryAcquire(policy.limits().stream()
                .map(limit -> Claim.free(policy, limit, caller))
                .toList());
    }

    /**
     * Gives back what a decision charged, as far as it is still counted: a later window or period is never touched.
     * Skips what was not charged, and what was given back before. A {@link Permit} does the same without blocking.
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
        settlements.refund(usages).join();
    }

    /**
     * Makes every instance refuse this caller for a while, or hold it if it waits, as a vendor's {@code Retry-After}
     * asks. Its usage is kept, and a longer pause is not shortened. If all the policy's limits are global, everyone
     * pauses. While Redis is away, only this instance does. Never blocks.
     *
     * @return completes when the store has answered
     * @throws IllegalArgumentException if the policy is not {@linkplain Policy#withPauses() pausable}, or the duration
     *     is negative. One of over 366 days is cut to that
     */
    public CompletableFuture<Void> pause(Policy policy, Caller caller, Duration duration) {
        if (policy.pause == null) {
            throw new IllegalArgumentException(
                    "The policy '" + policy.name() + "' is not pausable. Decide and pause with policy.withPauses()");
        }
        long millis = TimeUnit.NANOSECONDS.toMillis(Claim.nanos(duration) + 999_999);
        if (millis == 0) {
            return completedFuture(null);
        }
        CompletableFuture<?> paused = store.apply(List.of(new Operation(
                Action.FORCE, policy.pause, policy.pausedAs(caller).digest(store), millis)));
        return Background.then(paused, readings -> {});
    }

    /**
     * Forgets a caller's usage of every limit of the policy, and ends its pause. A global limit is reset only for {@link
     * Caller#EVERYONE}. Other instances may go on refusing the caller for up to a second.
     *
     * @throws StoreException if Redis is away
     */
    public void reset(Policy policy, Caller caller) {
        List<Meter> meters = new ArrayList<>();
        for (Limit limit : policy.limits()) {
            if (caller.on(limit).sharesUsageWith(caller)) {
                meters.add(policy.compiled(limit.name()).anyMeter());
            }
        }
        if (policy.pause != null && !meters.isEmpty()) {
            meters.add(policy.pause);
        }
        List<Operation> resets = meters.stream()
                .map(meter -> new Operation(Action.RESET, meter, caller.digest(store), 0))
                .toList();
        if (!resets.isEmpty()
                && store.apply(resets).join().stream().anyMatch(reading -> reading.source() != Reading.Source.STORE)) {
            throw new StoreException("The store is away, so the usage may not have been reset. Try again later");
        }
        waitingRoom.changed(resets);
    }

    private static Claim[] claims(Policy policy, Caller caller, long cost) {
        Claim[] claims = new Claim[policy.standards.length];
        for (int i = 0; i < claims.length; i++) {
            claims[i] = claim(policy, i, caller, cost);
        }
        return claims;
    }

    private static Claim claim(Policy policy, int limit, Caller caller, long cost) {
        Claim.checkCost(cost);
        CompiledLimit standard = policy.standards[limit];
        return Claim.of(policy, standard, caller, standard.limit.hasFinalCost() ? 1 : cost);
    }
}
