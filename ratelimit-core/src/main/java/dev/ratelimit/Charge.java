package dev.ratelimit;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What one admitted claim has in the store, while a permit or a refund may still change it. Each method that changes it
 * adds the operations for that change to a list, so that one call can carry those of several charges. Thread-safe.
 */
final class Charge {

    private static final long NO_REPORT = -1;

    final Settlements owner;
    final Operation operation;
    final Usage usage;

    /** Null unless it is a slot. */
    final Leases.@Nullable Lease lease;

    private final Reading receipt;

    /** For a limit that awaits refunds, tells other requests that this charge's outcome is known. */
    private @Nullable Operation confirmation;

    private long counted;
    private long reported = NO_REPORT;
    private boolean refunded;
    private @Nullable CompletableFuture<?> settlement;

    Charge(
            Settlements owner,
            Claim claim,
            Operation operation,
            Reading receipt,
            @Nullable Operation confirmation,
            Leases.@Nullable Lease lease) {
        this.owner = owner;
        this.lease = lease;
        this.usage = new Usage(claim, receipt, this);
        this.operation = operation;
        this.receipt = receipt;
        this.confirmation = confirmation;
        this.counted = operation.amount();
    }

    boolean counts(String unit) {
        return lease == null && usage.limit().unit().equals(unit);
    }

    /** Tells whether a change is to this charge's own usage. */
    boolean isChangedBy(Operation change) {
        return change.holder() == operation.holder() && change.identity().equals(operation.identity());
    }

    synchronized boolean refunded() {
        return refunded;
    }

    /** Tells whether what the decision charged is still what is counted. */
    synchronized boolean stands() {
        return counted == operation.amount();
    }

    /** Adds an operation only after the settlement. */
    synchronized void report(long amount, boolean adds, List<Operation> changes) {
        long bounded = Math.min(amount, Rate.MAX_COUNT);
        reported = Math.min(adds ? Math.max(reported, 0) + bounded : bounded, Rate.MAX_COUNT);
        if (settlement != null) {
            chargeExcess(changes);
        }
    }

    /** Returns the settlement that counts: the offered one, unless there was an earlier. */
    synchronized CompletableFuture<?> settle(CompletableFuture<?> offered, boolean refund, List<Operation> changes) {
        if (settlement != null) {
            return settlement;
        }
        settlement = offered;
        if (refund || lease != null) {
            refund(changes);
        } else if (reported > counted) {
            chargeExcess(changes);
        } else if (!refunded && reported != NO_REPORT && reported < counted) {
            changes.add(operation.refund(counted - reported, receipt));
            counted = reported;
        }
        confirm(changes);
        return offered;
    }

    /** Gives back what is left of the decision's own charge. Later reports add nothing. */
    synchronized void refund(List<Operation> changes) {
        if (!refunded && counted > 0) {
            changes.add(operation.refund(Math.min(counted, operation.amount()), receipt));
        }
        refunded = true;
        confirm(changes);
    }

    private void chargeExcess(List<Operation> changes) {
        if (!refunded && reported > counted) {
            changes.add(operation.force(reported - counted));
            counted = reported;
        }
    }

    private void confirm(List<Operation> changes) {
        if (confirmation != null) {
            changes.add(confirmation);
            confirmation = null;
        }
    }
}
