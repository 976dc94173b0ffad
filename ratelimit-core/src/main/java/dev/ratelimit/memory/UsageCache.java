package dev.ratelimit.memory;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.ratelimit.Algorithm;
import dev.ratelimit.store.Action;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Holds cells within a bound in bytes, and chooses what gives way.
 *
 * <p>Half of the bound is a cache, which evicts what is least used. A flood of made-up callers must not push out the
 * counts that matter, so two reserves of a quarter each hold cells that are never evicted: quotas, and limits that are
 * at least half spent. A reserve is first come, first served; when it is full, newcomers stay in the cache. A cell
 * books the most that it can grow to, so it never loses its place by growing. Reserved
 * cells have a map of their own, since Caffeine walks past every entry of no weight at each eviction.
 *
 * <p>UsageCache change in place. Caffeine hears of a change only when the cell grows or moves, or when it would expire too
 * early, which keeps most decisions to a look-up.
 */
final class UsageCache {

    private static final Logger LOG = System.getLogger(MemoryStore.class.getName());

    /** A cell outlives its usage a little; and, once its caller has come back, by enough that it seldom needs moving. */
    private static final long FIRST_SLACK_MILLIS = 2_000;

    private static final long SLACK_MILLIS = 60_000;

    /** Room for cells that are never evicted. */
    static final class Reserve {

        private final AtomicLong free;

        private Reserve(long bytes) {
            free = new AtomicLong(bytes);
        }

        private boolean take(int bytes) {
            return free.getAndUpdate(left -> left >= bytes ? left - bytes : left) >= bytes;
        }
    }

    private final Cache<Digest, Cell> evictable;
    private final Cache<Digest, Cell> reserved;
    private final Reserve quotas;
    private final Reserve spent;
    private final AtomicBoolean warned = new AtomicBoolean();
    private volatile long sweptAtSecond;

    UsageCache(InstantSource clock, long maxBytes) {
        quotas = new Reserve(maxBytes / 4);
        spent = new Reserve(maxBytes / 4);
        evictable = expiring(clock)
                .maximumWeight(maxBytes / 2)
                .weigher((key, cell) -> cell.filedBytes)
                .build();
        reserved = expiring(clock)
                .evictionListener((key, cell, cause) -> release(requireNonNull(cell)))
                .build();
    }

    @Nullable
    Cell find(Digest key) {
        // In this order: a clock that steps back can revive an expired cell in the reserve, which must not hide a new
        // one.
        Cell cell = evictable.getIfPresent(key);
        return cell != null ? cell : reserved.getIfPresent(key);
    }

    /** Keeps a cell that was changed or refused. The caller holds its lock. */
    void keep(Digest key, Cell cell, Operation operation, Reading reading) {
        Meter meter = operation.meter();
        // A shadow limit must not take an enforced limit's room.
        boolean enforced = operation.action() != Action.SHADOW;
        boolean isQuota = enforced && meter.algorithm() == Algorithm.QUOTA;
        boolean isSpent = enforced && (!reading.fits() || 2 * meter.requests(reading.level()) >= meter.size());
        int most = Cell.mostBytes(meter);
        boolean wasReserved = cell.reserve != null;
        boolean promote = !wasReserved && (isQuota || isSpent) && hasRoom(isQuota, isSpent, most, reading.time());
        if (!promote && (wasReserved || cell.bytes() <= cell.filedBytes) && cell.expiry() <= cell.filedUntil) {
            return;
        }
        long until =
                Math.max(cell.expiry(), reading.time()) + (cell.filedBytes == 0 ? FIRST_SLACK_MILLIS : SLACK_MILLIS);
        if (wasReserved || promote) {
            // Under the key's lock in the map, which an expiry also holds when it releases the reserve.
            Cell kept = reserved.asMap().compute(key, (same, filed) -> {
                if (!isQuota && !isSpent) {
                    release(cell);
                } else if (cell.reserve == null) {
                    cell.filedBytes = most;
                    cell.reserve = isQuota && quotas.take(most) ? quotas : isSpent && spent.take(most) ? spent : null;
                }
                cell.filedUntil = until;
                return cell.reserve == null ? null : cell;
            });
            if (kept != null) {
                evictable.invalidate(key);
                return;
            }
        }
        cell.filedBytes = cell.bytes();
        cell.filedUntil = until;
        evictable.put(key, cell);
    }

    private boolean hasRoom(boolean isQuota, boolean isSpent, int bytes, long now) {
        if ((isQuota && quotas.free.get() >= bytes) || (isSpent && spent.free.get() >= bytes)) {
            return true;
        }
        // Caffeine expires entries while it is being written to, and a full reserve is not.
        if (sweptAtSecond != now / 1000) {
            sweptAtSecond = now / 1000;
            reserved.cleanUp();
            return hasRoom(isQuota, isSpent, bytes, now);
        }
        if (!warned.get() && warned.compareAndSet(false, true)) {
            LOG.log(
                    Level.WARNING,
                    "More callers have a quota or a spent limit than memory is reserved for, so this node may forget"
                            + " the least active newcomers. Raise the store's memory bound (ratelimit.max-memory)");
        }
        return false;
    }

    private static Caffeine<Digest, Cell> expiring(InstantSource clock) {
        return Caffeine.newBuilder()
                .executor(Runnable::run)
                .ticker(() -> MILLISECONDS.toNanos(clock.millis()))
                .expireAfter(Expiry.<Digest, Cell>writing(
                        (key, cell) -> Duration.ofMillis(Math.max(0, cell.filedUntil - clock.millis()))));
    }

    private static void release(Cell cell) {
        Reserve reserve = cell.reserve;
        if (reserve != null) {
            reserve.free.addAndGet(cell.filedBytes);
            cell.reserve = null;
        }
    }
}
