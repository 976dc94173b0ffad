package dev.ratelimit.memory;

import dev.ratelimit.store.Digest;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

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

    /** Adds a new entry, or notes that one has changed in size. */
    void file(Digest key, Entry entry) {
        if (entry.filedBytes == 0) {
            add(key, entry);
        }
        recount(entry);
    }

    /** Notes that an entry which is here may have changed in size. */
    void recount(Entry entry) {
        count(entry, KEY_BYTES + entry.bytes());
    }

    void remove(Digest key) {
        Entry entry = find(key);
        if (entry != null) {
            removeIf(other -> other == entry && drop(entry));
        }
    }

    /** Comes before a call's look-ups, so that no entry that the call holds is dropped under it. */
    void tidy(long now) {
        // One caller with many limits may exceed a share for as long as the store has room.
        boolean full = bytes > sweepAbove && bound.bytes.get() > bound.maxBytes;
        if (full || Math.abs(now - sweptAt) > SWEEP_MILLIS) {
            sweptAt = now;
            removeIf(entry -> entry.expiry + GRACE_MILLIS < now && drop(entry));
            if (full) {
                makeRoom(bound.share - bound.share / 8, now);
            }
            sweepAbove = Math.max(bound.share, full ? bytes + bytes / 8 : 0);
        }
    }

    private void makeRoom(long goal, long now) {
        for (int i = 0; i < LOG_PARTS.length && bytes > goal; i++) {
            for (Entry entry : all()) {
                entry.coarsen(LOG_PARTS[i], now);
                recount(entry);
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
            float spent = entry.expiry <= now ? -Entry.KEEP : entry.spent(now);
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
            boolean live = entry.expiry > now;
            if (!live || !(entry.spent(now) == Entry.KEEP || (entry.isQuota() && quotaBytes <= bound.share / 4))) {
                quotaBytes -= entry.isQuota() ? entry.filedBytes : 0;
                if (live && bound.forgotten.getAndIncrement() == 0) {
                    bound.onFirstForgotten.run();
                }
                drop(entry);
            }
        }
        removeIf(entry -> entry.filedBytes == 0);
    }

    private boolean drop(Entry entry) {
        count(entry, 0);
        return true;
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
