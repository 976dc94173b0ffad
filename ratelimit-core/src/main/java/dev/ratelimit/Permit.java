package dev.ratelimit;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What an admitted request holds until it ends. Settling it gives back what is refunded, replaces each reservation by
 * its final cost, and releases the slots, in one step. Only the first settlement has an effect. Thread-safe.
 *
 * <p>A slot stays held until then, so settle on every path: use {@code try (Permit permit = decision.permit())}.
 */
public final class Permit implements AutoCloseable {

    static final Permit NONE = new Permit(List.of());

    private final List<Charge> charges;

    Permit(List<Charge> charges) {
        this.charges = charges;
    }

    /**
     * Tells whether a limit was charged that is refundable, has slots, or counts in another unit than requests.
     *
     * @hidden
     */
    public boolean needsSettlement() {
        return !charges.isEmpty();
    }

    /**
     * Tells whether a report in this unit reaches any limit. Of the limits in requests, only refundable ones take it.
     *
     * @hidden
     */
    public boolean counts(String unit) {
        return !in(unit).isEmpty();
    }

    /**
     * Reports the final cost, in place of any earlier report. It is never refused. With no report, the reservation
     * stands. After the settlement, a report charges at once what it adds, and gives nothing back. Never blocks.
     *
     * @throws IllegalArgumentException if the total is negative
     */
    public void report(String unit, long total) {
        record(unit, total, false);
    }

    /**
     * Adds to the {@linkplain #report reported} cost, which starts at 0 and not at the reservation. Never blocks.
     *
     * @throws IllegalArgumentException if the amount is negative
     */
    public void add(String unit, long more) {
        record(unit, more, true);
    }

    /** Settles with no refund, without blocking. */
    public CompletableFuture<Void> settle() {
        return settle(usage -> false);
    }

    /**
     * Settles without blocking.
     *
     * @param refunded chooses the refundable limits whose charge is given back, whatever was reported. It runs on this
     *     thread
     * @return completes when the store has answered, also for a later settlement. It never fails
     */
    public CompletableFuture<Void> settle(Predicate<Usage> refunded) {
        return charges.isEmpty() ? CompletableFuture.completedFuture(null) : owner().settle(charges, refunded);
    }

    /**
     * Releases the slots now, without blocking, and leaves the rest to the settlement.
     *
     * @hidden
     */
    public CompletableFuture<Void> releaseSlots() {
        return new Permit(
                        charges.stream().filter(charge -> charge.lease != null).toList())
                .settle();
    }

    /** Settles with no refund, and waits for the store's answer. */
    @Override
    public void close() {
        if (!charges.isEmpty()) {
            owner().settleAndWait(charges);
        }
    }

    /**
     * One permit for both, as for a request that met two decisions.
     *
     * @throws IllegalArgumentException if they come from two limiters
     * @hidden
     */
    public Permit and(Permit other) {
        if (charges.isEmpty() || other.charges.isEmpty()) {
            return charges.isEmpty() ? other : this;
        }
        if (!owner().equals(other.owner())) {
            throw new IllegalArgumentException("The permits come from two limiters. Settle each by itself");
        }
        return new Permit(Stream.concat(charges.stream(), other.charges.stream())
                .distinct()
                .toList());
    }

    private void record(String unit, long amount, boolean adds) {
        if (amount < 0) {
            throw new IllegalArgumentException("A final cost must not be negative, as " + amount + " is");
        }
        if (!charges.isEmpty()) {
            owner().report(in(unit), amount, adds);
        }
    }

    private Settlements owner() {
        return charges.get(0).owner;
    }

    private List<Charge> in(String unit) {
        if (charges.isEmpty()) {
            return charges;
        }
        String name = Names.normalize(unit);
        return charges.stream().filter(charge -> charge.counts(name)).toList();
    }
}
