package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Digest;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/**
 * The entries of some of the callers, within a share of the store's bound. Guarded by its own monitor.
 *
 * <p>Nothing is ordered as it changes, so a decision costs one look-up. A shard that must make room frees an eighth of
 * its share in one sweep, in this order: what has ended, the detail of logs, and then the least spent entries, oldest
 * first. Two kinds of entry are little spent and still matter. Every caller starts so, and would never get further in a
 * full store: so the newest third outranks all else that is under half spent. And quotas last long: so the most spent of
 * them keep a quarter of the share in any case.
 */
final class Shard extends Entries {

    /** An entry's key and link, and its places in the tables. */
    private static final int KEY_BYTES = 48;

    /** Ended usage is kept a little, as in Redis, so that a clock that wavers does not lose it. */
    private static final long GRACE_MILLIS = 1_000;

    private static final long SWEEP_MILLIS = 60_000;

    private static final float HALF = 0.5f;

    /** The entries that a log is cut to, one step after another. */
    private static final int[] LOG_PARTS = {64, 32, 16, 8, 4};

    /** What all shards of a store share. */
    static final class Bound {

        final AtomicLong forgotten = new AtomicLong();
        private final AtomicLong bytes = new AtomicLong();
        private final long maxBytes;
        private final long share;
        private final Runnable onFirstForgotten;

        Bound(long maxBytes, int shards, Runnable onFirstForgotten) {
            this.onFirstForgotten = onFirstForgotten;
            this.maxBytes = maxBytes;
            this.share = maxBytes / shards;
        }
    }

    private final Bound bound;
    private long bytes;
    private long sweptAt;

    /** Above the share only while what must be kept is, so that such a shard is not swept at every call. */
    private long sweepAbove;

    Shard(Bound bound) {
        this.bound = bound;
        this.sweepAbove = bound.share;
    }

    /** Tells whether an entry has the size that was counted for it. Needs only the entry's monitor. */
    static boolean isCounted(Entry entry) {
        return entry.filedBytes == KEY_BYTES + entry.bytes();
    }

    /** Adds a new entry, or notes that one may have changed in size. The caller has the monitor of a usage. */
    void file(Digest key, Entry entry) {
        if (entry.filedBytes == 0) {
            add(key, entry);
        }
        count(entry, KEY_BYTES + entry.bytes());
    }

    /** Notes that an entry may have changed in size, unless it has been dropped. */
    void recount(Entry entry) {
        synchronized (entry) {
            count(entry, entry.filedBytes == 0 ? 0 : KEY_BYTES + entry.bytes());
        }
    }

    void remove(Digest key) {
        Entry entry = find(key);
        if (entry != null) {
            dropIf(entry, any -> true);
            removeIf(other -> other == entry);
        }
    }

    /** Without the monitor, the answer is a guess. */
    boolean needsTidying(long now) {
        return isFull() || Math.abs(now - sweptAt) > SWEEP_MILLIS;
    }

    /** Comes before a call's look-ups, so that no entry that the call holds is dropped under it. */
    void tidy(long now) {
        if (needsTidying(now)) {
            boolean full = isFull();
            sweptAt = now;
            Predicate<Entry> ended = entry -> entry.expiry + GRACE_MILLIS < now;
            removeIf(entry -> dropIf(entry, ended));
            if (full) {
                makeRoom(bound.share - bound.share / 8, now);
            }
            sweepAbove = Math.max(bound.share, full ? bytes + bytes / 8 : 0);
        }
    }

    /** One caller with many limits may exceed a share for as long as the store has room. */
    private boolean isFull() {
        return bytes > sweepAbove && bound.bytes.get() > bound.maxBytes;
    }

    private void makeRoom(long goal, long now) {
        for (int i = 0; i < LOG_PARTS.length && bytes > goal; i++) {
            for (Entry entry : all()) {
                synchronized (entry) {
                    entry.coarsen(LOG_PARTS[i], now);
                    recount(entry);
                }
            }
        }
        if (bytes > goal) {
            forgetLeastSpent(goal, now);
        }
    }

    private void forgetLeastSpent(long goal, long now) {
        List<Entry> all = all();
        long[] order = new long[all.size()];
        long quotaBytes = 0;
        for (int i = 0; i < order.length; i++) {
            Entry entry = all.get(i);
            float spent;
            synchronized (entry) {
                spent = entry.expiry <= now ? -Entry.KEEP : entry.spent(now);
            }
            if (3 * i >= 2 * order.length && spent > 0 && spent < HALF) {
                spent = Math.nextDown(HALF);
            }
            // The bits of a float sort as it does, once a negative one's are flipped.
            int bits = Float.floatToIntBits(spent);
            order[i] = (long) (bits < 0 ? bits ^ Integer.MAX_VALUE : bits) << Integer.SIZE | i;
            quotaBytes += entry.isQuota() ? entry.filedBytes : 0;
        }
        Arrays.sort(order);
        for (int i = 0; i < order.length && bytes > goal; i++) {
            Entry entry = all.get((int) order[i]);
            synchronized (entry) {
                boolean live = entry.expiry > now;
                if (!live || !(entry.spent(now) == Entry.KEEP || (entry.isQuota() && quotaBytes <= bound.share / 4))) {
                    quotaBytes -= entry.isQuota() ? entry.filedBytes : 0;
                    if (live && bound.forgotten.getAndIncrement() == 0) {
                        bound.onFirstForgotten.run();
                    }
                    count(entry, 0);
                }
            }
        }
        removeIf(entry -> entry.filedBytes == 0);
    }

    /** A charge that has just found the entry then sees that it is gone. */
    private boolean dropIf(Entry entry, Predicate<Entry> unwanted) {
        synchronized (entry) {
            if (unwanted.test(entry)) {
                count(entry, 0);
            }
            return entry.filedBytes == 0;
        }
    }

    private void count(Entry entry, int entryBytes) {
        int change = entryBytes - entry.filedBytes;
        if (change != 0) {
            entry.filedBytes = entryBytes;
            bytes += change;
            bound.bytes.addAndGet(change);
        }
    }
}
