package dev.ratelimit.internal.outage;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the remote store has yet to hear of one caller's use of one limit. Not thread-safe. */
final class Backlog {

    final Digest caller;

    /** These may have reached the store, so they are repeated unchanged until it confirms them. Oldest first. */
    List<WriteBack> sealed = List.of();

    /** Settlements that the store has not run. They follow the write-backs. */
    List<Operation> settlements = List.of();

    /** Completes when the attempt that is under way has ended. */
    @Nullable
    CompletableFuture<Void> sending;

    private @Nullable WriteBack growing;
    private long growingSince;

    Backlog(Digest caller) {
        this.caller = caller;
    }

    /**
     * Returns false if there is no room, and for a refund that is not a quota's and exceeds the usage at hand.
     *
     * @param foreseen see {@link WriteBack#plus}
     */
    boolean add(WriteBack usage, long time, boolean foreseen, BooleanSupplier hasRoom) {
        // A charge whose reply came late may have ended before the usage at hand began.
        WriteBack sum = growing == null || usage.until() <= growingSince ? null : growing.plus(usage, time, foreseen);
        if (usage.amount() < 0
                && usage.target().algorithm() != Algorithm.QUOTA
                && (sum == null || sum.amount() < 0 || (time < growingSince && !foreseen))) {
            return false;
        }
        if (sum == null) {
            if (!hasRoom.getAsBoolean()) {
                return false;
            }
            seal();
            sum = usage;
            growingSince = time;
        }
        growing = sum.amount() == 0 && sum.doubtful() == 0 ? null : sum;
        return true;
    }

    void addSealed(WriteBack usage) {
        if (!sealed.contains(usage)) {
            sealed = with(sealed, usage);
        }
    }

    void addSettlement(Operation settlement) {
        settlements = with(settlements, settlement);
    }

    void seal() {
        if (growing != null) {
            addSealed(growing);
            growing = null;
        }
    }

    void confirmed(WriteBack usage) {
        sealed = without(sealed, usage::equals);
    }

    void forgetEnded(long now) {
        if (growing != null && growing.until() <= now) {
            growing = null;
        }
        sealed = without(sealed, usage -> usage.until() <= now);
        settlements = without(settlements, settlement -> {
            Reading receipt = settlement.receipt();
            return receipt != null
                    && Math.max(
                                    receipt.resetAt(),
                                    receipt.time() + settlement.meter().period())
                            <= now;
        });
    }

    /** How many things are kept. */
    int size() {
        return (growing == null ? 0 : 1) + sealed.size() + settlements.size();
    }

    private static <T> List<T> without(List<T> list, Predicate<T> unwanted) {
        return list.isEmpty() ? list : list.stream().filter(unwanted.negate()).toList();
    }

    private static <T> List<T> with(List<T> list, T more) {
        return Stream.concat(list.stream(), Stream.of(more)).toList();
    }
}
