package dev.ratelimit.outage;

import dev.ratelimit.Algorithm;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Operation;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the remote store has yet to hear of one caller's use of one limit. Not thread-safe. */
final class Debt {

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

    Debt(Digest caller) {
        this.caller = caller;
    }

    /** Returns false for a refund that is not a quota's, and that the usage at hand does not cover. */
    boolean add(WriteBack usage, long time) {
        WriteBack sum = growing == null ? null : growing.plus(usage, time);
        if (usage.amount() < 0
                && usage.algorithm() != Algorithm.QUOTA
                && (sum == null || sum.amount() < 0 || time < growingSince)) {
            return false;
        }
        if (sum == null) {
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

    void forget(Predicate<WriteBack> done) {
        if (growing != null && done.test(growing)) {
            growing = null;
        }
        if (!sealed.isEmpty()) {
            sealed = sealed.stream().filter(done.negate()).toList();
        }
    }

    /** How many things are kept. */
    int size() {
        return (growing == null ? 0 : 1) + sealed.size() + settlements.size();
    }

    private static <T> List<T> with(List<T> list, T more) {
        return Stream.concat(list.stream(), Stream.of(more)).toList();
    }
}
