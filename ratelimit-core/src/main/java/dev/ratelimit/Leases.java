package dev.ratelimit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Renews the slots that this instance holds, three times in each lease. A renewal takes the slot again if the store has
 * lost it, or never heard of it because it was taken in an outage. A release that did not reach the store is repeated
 * until it does, or until the lease has run out there.
 */
final class Leases {

    private static final long TICK_NANOS = MILLISECONDS.toNanos(100);
    private static final long RETRY_NANOS = MILLISECONDS.toNanos(300);
    private static final CompletableFuture<?> IDLE = CompletableFuture.completedFuture(null);

    /** One slot that this instance holds. */
    final class Lease {

        private final Operation renewal;
        private volatile long due;

        /** Whether the store itself has ever had the slot. */
        private volatile boolean stored;

        private CompletableFuture<?> inFlight = IDLE;
        private boolean stopped;

        private Lease(Operation taken) {
            this.renewal = taken.force(1);
        }

        /** Stops renewing. The release must wait for the returned renewal, which could otherwise take the slot again. */
        synchronized CompletableFuture<?> stop() {
            stopped = true;
            held.remove(this);
            return inFlight;
        }

        void released(Operation release, Reading reading) {
            if (stored) {
                repeat(release, reading, System.nanoTime() + nanos());
            }
        }

        @SuppressWarnings("FutureReturnValueIgnored") // A store never fails.
        private void repeat(Operation release, Reading reading, long until) {
            if (reading.source() != Reading.Source.STORE && System.nanoTime() - until < 0) {
                Background.after(
                        RETRY_NANOS,
                        () -> store.apply(List.of(release)).thenAccept(read -> repeat(release, read.get(0), until)));
            }
        }

        private synchronized void renewIfDue(long now) {
            if (!stopped && now - due >= 0 && inFlight.isDone()) {
                inFlight = store.apply(List.of(renewal)).thenAccept(readings -> heard(readings.get(0)));
            }
        }

        private void heard(Reading reading) {
            boolean fromStore = reading.source() == Reading.Source.STORE;
            stored = stored || fromStore;
            due = System.nanoTime() + (fromStore ? nanos() / 3 : RETRY_NANOS);
        }

        private long nanos() {
            return MILLISECONDS.toNanos(renewal.meter().period());
        }
    }

    private final Store store;
    private final Set<Lease> held = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean ticking = new AtomicBoolean();

    Leases(Store store) {
        this.store = store;
    }

    Lease hold(Operation taken, Reading reading) {
        Lease lease = new Lease(taken);
        lease.heard(reading);
        held.add(lease);
        keepTicking();
        return lease;
    }

    private void keepTicking() {
        if (!ticking.get() && !held.isEmpty() && ticking.compareAndSet(false, true)) {
            Background.after(TICK_NANOS, this::tick);
        }
    }

    private void tick() {
        try {
            long now = System.nanoTime();
            held.forEach(lease -> lease.renewIfDue(now));
        } finally {
            ticking.set(false);
            keepTicking();
        }
    }
}
