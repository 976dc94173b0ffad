package dev.ratelimit.spring.internal.method;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.policy.Charges;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PossibleOffences;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One attempt at some work, from the decision to the settlement. Only its first settlement has an effect. */
public final class LimitedCall {

    /** The statuses that {@code refund-on} sees. */
    public static final int RETURNED = 200, THREW = 500;

    /** No rule refunds it, since the work may have been done. */
    public static final int CANCELLED = 0;

    private final RateLimiter limiter;
    private final ClaimList claims;
    private final Charges charges;
    private final CompletableFuture<Void> cancelled = new CompletableFuture<>();
    private @Nullable CompletableFuture<Void> settled;

    public LimitedCall(RateLimiter limiter, PolicySet policies, ClaimList claims) {
        this.limiter = limiter;
        this.claims = claims;
        this.charges = new Charges(policies);
    }

    public Charges charges() {
        return charges;
    }

    /** Tells whether anything depends on how the call ends. */
    public boolean needsSettlement() {
        return charges.needsSettlement() || claims.offences() != null;
    }

    /**
     * Blocks until the call's turn.
     *
     * @throws RateLimitExceededException if it is refused
     */
    public void admit() throws InterruptedException {
        Decision decision = claims.acquire(limiter);
        countRefusal(decision).join();
        record(decision);
    }

    /** The same without blocking. Unless the answer is there at once, the future completes on the executor. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a call that is cancelled.
    public CompletableFuture<Void> admit(Executor executor) {
        CompletableFuture<Decision> decided = CurrentRoute.carried(
                executor, carrier -> limiter.acquireAsync(claims.claims(), claims.maxWait(), carrier));
        CompletableFuture<Void> admitted = decided.thenCompose(
                decision -> continuedOn(executor, countRefusal(decision)).thenRun(() -> record(decision)));
        cancelled.thenRun(() -> {
            decided.cancel(false);
            admitted.thenRun(() -> settle(CANCELLED));
        });
        return admitted;
    }

    /** Never blocks, and never fails. */
    public synchronized CompletableFuture<Void> settle(int status) {
        // A second settlement would charge the time since the first.
        if (settled == null) {
            settled = CompletableFuture.allOf(
                    charges.settle(limit -> limit.rule().refundOn().covers(status, false)), countOffences(status));
        }
        return settled;
    }

    /** Counts the call for the ban rules, if its status is an offence. Only the first call has an effect. */
    public CompletableFuture<Void> countOffences(int status) {
        PossibleOffences offences = claims.offences();
        return offences == null ? CompletableFuture.completedFuture(null) : offences.count(status);
    }

    /** For work that goes on after a settlement or a pause, and must not take the limiter's own threads. */
    public static CompletableFuture<Void> continuedOn(Executor executor, CompletableFuture<Void> step) {
        return step.isDone() ? step : step.thenRunAsync(() -> {}, executor);
    }

    /** Gives up the wait, or else settles. It may come before, during or after {@link #admit(Executor)}. */
    public void cancel() {
        cancelled.complete(null);
    }

    /** For a ban rule, a refused call has the status that it would have in a response. */
    private CompletableFuture<Void> countRefusal(Decision decision) {
        PossibleOffences offences = claims.offences();
        return offences == null ? CompletableFuture.completedFuture(null) : offences.record(claims, decision);
    }

    private void record(Decision decision) {
        if (!decision.admitted()) {
            throw claims.refusal(decision);
        }
        if (decision.permit().needsSettlement()) {
            charges.record(claims, decision);
        }
    }
}
