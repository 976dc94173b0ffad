package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Digest;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Entries by key, and by age. A map would put a node and a key between its table and each entry, and waiting for those
 * to come from memory is much of a decision's time. Not thread-safe.
 */
class Entries {

    /** Odd and secret, so that nobody can search out ids that share a chain. */
    private static final long SPREAD = new SecureRandom().nextLong() | 1;

    private static final int FIRST_CHAINS = 4;

    private final ArrayList<Entry> byAge = new ArrayList<>();
    private @Nullable Entry[] chains = new Entry[FIRST_CHAINS];

    /** Without the owner's lock it may miss, or find what was just removed. It ends, since links lead to older entries. */
    final @Nullable Entry find(Digest key) {
        long high = key.high();
        long low = key.low();
        @Nullable Entry[] heads = chains;
        Entry entry = heads[chainOf(low, heads.length)];
        while (entry != null && (entry.keyLow != low || entry.keyHigh != high)) {
            entry = entry.next;
        }
        return entry;
    }

    /** The key must be new. */
    final void add(Digest key, Entry entry) {
        entry.keyHigh = key.high();
        entry.keyLow = key.low();
        byAge.add(entry);
        if (2 * byAge.size() > chains.length) {
            relink();
        } else {
            link(entry);
        }
    }

    final void removeIf(Predicate<Entry> unwanted) {
        if (byAge.removeIf(unwanted)) {
            byAge.trimToSize();
            relink();
        }
    }

    /** Oldest first. Not to be changed. */
    final List<Entry> all() {
        return byAge;
    }

    private void relink() {
        chains = new Entry[Math.max(FIRST_CHAINS, 4 * Integer.highestOneBit(byAge.size()))];
        byAge.forEach(this::link);
    }

    private void link(Entry entry) {
        int chain = chainOf(entry.keyLow, chains.length);
        entry.next = chains[chain];
        chains[chain] = entry;
    }

    private static int chainOf(long low, int chains) {
        return (int) ((low * SPREAD) >>> (Long.SIZE - Integer.numberOfTrailingZeros(chains)));
    }
}
