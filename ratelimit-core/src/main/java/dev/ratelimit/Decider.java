package dev.ratelimit;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes claims to a decision: applies the overrides, asks the store, lets the request wait, and tells the listeners.
 * {@link RateLimiter} says what each method promises. It changes the arrays that it is given. Thread-safe.
 */
final class Decider {

    private final Store store;
    private final OverrideIndex overrides;
    private final WaitingRoom waitingRoom;
    private final Settlements settlements;
    private final QuotaEvents events;
    private final Consumer<Decision> listener;
    private final boolean enabled;

    Decider(
            Store store,
            OverrideIndex overrides,
            WaitingRoom waitingRoom,
            Settlements settlements,
            QuotaEvents events,
            Consumer<Decision> listener,
            boolean enabled) {
        this.store = store;
        this.overrides = overrides;
        this.waitingRoom = waitingRoom;
        this.settlements = settlements;
        this.events = events;
        this.listener = listener;
        this.enabled = enabled;
    }

    Decision tryAcquire(Claim asked) {
        Claim claim = inForce(asked);
        return Attempt.isPlain(claim)
                ? announce(withEvents(Attempt.decidePlain(claim, store)))
                : tryAcquire(new Attempt(new Claim[] {claim}, store));
    }

    Decision tryAcquire(Claim[] claims) {
        return tryAcquire(attempt(claims));
    }

    private Decision tryAcquire(Attempt attempt) {
        Waiter waiter = enter(attempt, 0, true);
        List<Reading> readings = waiter == null ? apply(attempt.operations).join() : awaitRefunds(waiter);
        if (waiter != null && waiter.mustAskAgain(readings)) {
            return tryAcquire(attempt.originalClaims());
        }
        return announce(attempt, withEvents(attempt.decision(readings, store, settlements)));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // An interrupted thread does not wait for its refund.
    Decision acquire(Claim[] claims, Duration maxWait) throws InterruptedException {
        Attempt attempt = attempt(claims);
        long maxWaitNanos = Claim.nanos(maxWait);
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Waiter waiter = enter(attempt, maxWaitNanos, true);
        CompletableFuture<Decision> decided = decide(attempt, waiter);
        try {
            return announce(attempt, waiter == null ? decided.join() : decided.get());
        } catch (InterruptedException e) {
            giveUp(waiter);
            decided.thenAcceptAsync(this::abandon, Background.CALLBACKS);
            throw e;
        } catch (ExecutionException e) {
            throw new CompletionException(e.getCause());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Each stage ends in the result.
    CompletableFuture<Decision> acquireAsync(Claim[] claims, Duration maxWait, Executor executor) {
        Attempt attempt = attempt(claims);
        Waiter waiter = enter(attempt, Claim.nanos(maxWait), false);
        CompletableFuture<Decision> decided = decide(attempt, waiter);
        if (decided.isDone()) {
            return decided.thenApply(decision -> announce(attempt, decision));
        }
        CompletableFuture<Decision> result = new CompletableFuture<>();
        if (waiter != null) {
            result.whenComplete((decision, failure) -> giveUp(waiter));
        }
        // Not exceptionallyAsync, which wakes a thread of its executor even when nothing has failed.
        decided.whenComplete((decision, failure) -> {
            if (failure != null) {
                Background.CALLBACKS.execute(() -> result.completeExceptionally(failure));
                return;
            }
            try {
                executor.execute(() -> deliver(attempt, decision, result));
            } catch (RuntimeException rejected) {
                Background.CALLBACKS.execute(() -> {
                    abandon(decision);
                    result.completeExceptionally(rejected);
                });
            }
        });
        return result;
    }

    private Decision withEvents(Decision decision) {
        return decision.with(events.afterDecision(decision.usages()).join());
    }

    /** An interrupt ends the wait, and is kept for the caller. */
    private List<Reading> awaitRefunds(Waiter waiter) {
        try {
            return waiter.answer.get();
        } catch (InterruptedException e) {
            giveUp(waiter);
            Thread.currentThread().interrupt();
            return waiter.answer.join();
        } catch (ExecutionException e) {
            throw new CompletionException(e.getCause());
        }
    }

    /** Null if the attempt cannot come to wait. */
    private @Nullable Waiter enter(Attempt attempt, long maxWaitNanos, boolean blocksThread) {
        return (maxWaitNanos > 0 || attempt.awaitsRefunds()) && attempt.canWait()
                ? waitingRoom.enter(attempt, maxWaitNanos, blocksThread)
                : null;
    }

    private void giveUp(@Nullable Waiter waiter) {
        for (Waiter next = waiter; next != null; next = next.successor) {
            next.gaveUp = true;
            if (!next.answer.isDone()) {
                waitingRoom.giveUp(next);
            }
        }
    }

    private CompletableFuture<Decision> decide(Attempt attempt, @Nullable Waiter waiter) {
        return (waiter == null ? apply(attempt.operations) : waiter.answer).thenCompose(readings -> {
            if (waiter != null && waiter.mustAskAgain(readings)) {
                return decideAgain(waiter);
            }
            Decision decision = attempt.decision(readings, store, settlements);
            return events.afterDecision(decision.usages()).thenApply(decision::with);
        });
    }

    private CompletableFuture<Decision> decideAgain(Waiter outdated) {
        Attempt attempt = attempt(outdated.attempt.originalClaims());
        Waiter successor = attempt.canWait() ? waitingRoom.enter(outdated.with(attempt)) : null;
        outdated.successor = successor;
        if (outdated.gaveUp) {
            giveUp(successor);
        }
        return decide(attempt, successor);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody is left to wait for the refund.
    private void deliver(Attempt attempt, Decision decision, CompletableFuture<Decision> result) {
        try {
            if (result.isDone()) {
                abandon(decision);
            } else if (!result.complete(announce(attempt, decision))) {
                settlements.refund(decision.usages());
            }
        } catch (RuntimeException e) {
            result.completeExceptionally(e);
        }
    }

    private Decision announce(Attempt attempt, Decision decision) {
        return attempt.spends() ? announce(decision) : decision;
    }

    private Decision announce(Decision decision) {
        try {
            listener.accept(decision);
        } catch (RuntimeException e) {
            abandon(decision);
            throw e;
        }
        events.publish(decision.events);
        return decision;
    }

    /** Takes back a decision that nobody will get. Its events are told all the same, since their marks are taken. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody is left to wait.
    private void abandon(Decision decision) {
        settlements.refund(decision.usages());
        events.publish(decision.events);
    }

    private CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        return operations.isEmpty() ? completedFuture(List.of()) : store.apply(operations);
    }

    private Attempt attempt(Claim[] claims) {
        for (int i = 0; i < claims.length; i++) {
            claims[i] = inForce(claims[i]);
        }
        return new Attempt(claims, store);
    }

    /** The claim with the numbers that hold for it now. */
    private Claim inForce(Claim claim) {
        return enabled ? overrides.apply(claim) : claim.unlimited();
    }
}
