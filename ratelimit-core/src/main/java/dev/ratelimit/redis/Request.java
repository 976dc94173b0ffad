package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.store.Operation;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Operations of one slot on their way to Redis. The thread that creates a request is the one that waits for it. */
final class Request {

    /** How long past its deadline a request waits for an I/O thread that has stopped altogether. */
    private static final long LAST_RESORT_NANOS = SECONDS.toNanos(5);

    final List<Operation> operations;
    final @Nullable WriteBack writeBack;
    final int slot;

    /** In the {@link Connector}'s ticks. */
    final long deadline;

    /** Whether it follows an {@code ASK} redirect. */
    final boolean asking;

    private final Thread waiter = Thread.currentThread();
    private volatile @Nullable Answer answer;

    Request(List<Operation> operations, @Nullable WriteBack writeBack, int slot, long deadline, boolean asking) {
        this.operations = operations;
        this.writeBack = writeBack;
        this.slot = slot;
        this.deadline = deadline;
        this.asking = asking;
    }

    /** The first answer stands. */
    void answer(Answer answer) {
        if (this.answer == null) {
            this.answer = answer;
            LockSupport.unpark(waiter);
        }
    }

    boolean answered() {
        return answer != null;
    }

    /** An interrupt is kept for the caller but does not end the wait, which is short: the charge may be under way. */
    Answer await(Duration timeout) {
        long end = System.nanoTime() + timeout.toNanos() + LAST_RESORT_NANOS;
        boolean interrupted = false;
        Answer result;
        long left;
        while ((result = answer) == null && (left = end - System.nanoTime()) > 0) {
            LockSupport.parkNanos(this, left);
            interrupted |= Thread.interrupted();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return result == null ? Answer.Failed.IN_DOUBT : result;
    }
}
