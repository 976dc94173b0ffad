package dev.ratelimit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request that may wait. Once it is in a {@link WaitingLine}, only the timer's thread changes it. */
final class Waiter {

    private static final long ORIGIN = System.nanoTime() - 1;

    final Attempt attempt;
    final long ticket;
    final boolean blocksThread;
    final long arrivedAt;

    /** The readings that decide it. A waiter that gives up gets them too: a refusal, or the answer under way. */
    final CompletableFuture<List<Reading>> answer = new CompletableFuture<>();

    /** By operation, when the store last said that its turn comes; 0 if it did not have to wait. */
    final long[] turns;

    /** Whether the store has told it a turn at its line's bottleneck. */
    boolean told;

    /** Takes it out of the store's queue, if it is in one. */
    @Nullable
    Operation leave;

    @Nullable
    WaitingLine line;

    volatile boolean gaveUp;

    /** Whether an override or a ban has changed its claims. It then leaves its line, and a successor goes on. */
    volatile boolean outdated;

    volatile @Nullable Waiter successor;

    private final long maxWaitNanos;

    Waiter(Attempt attempt, long ticket, long maxWaitNanos, boolean blocksThread) {
        this(attempt, ticket, maxWaitNanos, blocksThread, now());
    }

    private Waiter(Attempt attempt, long ticket, long maxWaitNanos, boolean blocksThread, long arrivedAt) {
        this.arrivedAt = arrivedAt;
        this.attempt = attempt;
        this.ticket = ticket;
        this.maxWaitNanos = maxWaitNanos;
        this.blocksThread = blocksThread;
        this.turns = new long[attempt.operations.size()];
    }

    /** The time of all waiting, in positive nanoseconds. It is real time, so a store's test clock cannot stop it. */
    static long now() {
        return System.nanoTime() - ORIGIN;
    }

    /** The same request with other numbers. It keeps its place and its deadline. */
    Waiter with(Attempt next) {
        return new Waiter(next, ticket, maxWaitNanos, blocksThread, arrivedAt);
    }

    /** Tells whether these readings only take it out of a line that its claims no longer belong in. */
    boolean mustAskAgain(List<Reading> readings) {
        return outdated && !gaveUp && attempt.outcome(readings) == Outcome.REFUSED;
    }

    long deadline(int claim) {
        return arrivedAt + Math.min(maxWaitNanos, attempt.claims[claim].maxWaitNanos);
    }

    /**
     * The attempt's operations, with tickets.
     *
     * @param polling whether it is known to be waiting for refunds, so that its turn cannot be told from the time
     * @param headStart see {@link Ticket}
     */
    List<Operation> operations(boolean polling, long headStart) {
        List<Operation> operations = new ArrayList<>(attempt.operations);
        for (int claim = 0; claim < attempt.claims.length; claim++) {
            if (attempt.chargeOf(claim) >= 0 && attempt.claims[claim].action == Action.ENFORCE) {
                operations.set(attempt.chargeOf(claim), operation(claim, Action.ENFORCE, polling, headStart));
            }
        }
        return operations;
    }

    Operation operation(int claim, Action action, boolean polling, long headStart) {
        long patience = polling && attempt.pendingOf(claim) >= 0
                ? Ticket.POLLING
                : Math.max(0, NANOSECONDS.toMillis(deadline(claim) - now()));
        return attempt.operations.get(attempt.chargeOf(claim)).with(action, new Ticket(ticket, patience, headStart));
    }

    /** Notes the store's refusal of its own operations. */
    void refused(List<Operation> sent, List<Reading> readings, long heardAt) {
        for (int place = 0; place < turns.length; place++) {
            note(place, readings.get(place), heardAt);
        }
        int claim = attempt.bottleneck(readings);
        if (claim >= 0) {
            int place = attempt.chargeOf(claim);
            toldTurn(place, sent.get(place), readings.get(place), heardAt);
        }
    }

    void toldTurn(int place, Operation sent, Reading reading, long heardAt) {
        note(place, reading, heardAt);
        told = true;
        Ticket shown = sent.ticket();
        leave = shown != null && shown.joins(reading) ? sent.with(Action.LEAVE, shown) : null;
    }

    void forgetTurns() {
        Arrays.fill(turns, 0);
        told = false;
    }

    private void note(int place, Reading reading, long heardAt) {
        turns[place] = reading.fits() ? 0 : later(heardAt, reading.waitMillis());
    }

    /** Adds a wait, which in debt can be longer than nanoseconds can hold. */
    static long later(long time, long millis) {
        return time + Math.min(MILLISECONDS.toNanos(millis), Long.MAX_VALUE / 2);
    }
}
