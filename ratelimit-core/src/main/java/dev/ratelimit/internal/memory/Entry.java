package dev.ratelimit.internal.memory;

import org.jspecify.annotations.Nullable;

/** What a {@link Shard} holds under one key. */
abstract sealed class Entry permits UsageState, QueueState {

    /** What must never be forgotten early. */
    static final float KEEP = Float.MAX_VALUE;

    /** Its key and its chain, which belong to {@link Entries}. */
    long keyHigh;

    long keyLow;

    @Nullable
    Entry next;

    /** When it ends, by the numbers that it was last charged under or any that keep it longer. */
    long expiry;

    /** The bytes that its shard has counted for it; 0 until it is there, and once it is dropped. */
    int filedBytes;

    /** Roughly what it takes on the heap, without its key. */
    abstract int bytes();

    /** The share of its limit that is spent. When room runs out, the least spent is forgotten first. */
    abstract float spent(long now);

    boolean isQuota() {
        return false;
    }

    /** Gives up detail, if it has more than this many parts, in a way that never admits more. */
    void coarsen(int parts, long now) {}
}
