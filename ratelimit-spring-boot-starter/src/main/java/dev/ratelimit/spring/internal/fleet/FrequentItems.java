package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Digest;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Counts the most frequent of any number of keys in little room: a Misra-Gries summary. Not thread-safe.
 *
 * <p>A trim to k keys takes the weight of the next heaviest from every key, and drops those with none left. So no key
 * has lost more than {@link #error}, the sum of these amounts. Each trim removes its amount at least k + 1 times, so the
 * error is at most total / (k + 1). Both facts survive any merging. Beside its weight, a key keeps its plain count since
 * it was last dropped, which is exact for one that never was.
 */
final class FrequentItems<K> {
    /** One key. It has occurred at least {@link #count} times. */
    static final class Item<K> {
        /** May be replaced by an equal one. */
        K key;

        long count;
        private long weight;

        private Item(K key) {
            this.key = key;
        }
    }

    private final Map<K, Item<K>> items = new HashMap<>();
    private long total;
    private long error;

    Item<K> add(K key) {
        total++;
        return add(key, 1, 1);
    }

    <T> void addAll(FrequentItems<T> other, Function<T, K> keys) {
        total += other.total;
        error += other.error;
        other.items().forEach(item -> add(keys.apply(item.key), item.count, item.weight));
    }

    @Nullable
    Item<K> get(K key) {
        return items.get(key);
    }

    Collection<Item<K>> items() {
        return items.values();
    }

    long total() {
        return total;
    }

    /** No count is low by more than this, and no key that is missing has occurred more often. */
    long error() {
        return error;
    }

    /** The most that one item's count can be low by. */
    long errorOf(Item<K> item) {
        return item.weight + error - item.count;
    }

    void trim(int keys) {
        if (items.size() > keys) {
            long[] weights = items().stream().mapToLong(item -> item.weight).toArray();
            Arrays.sort(weights);
            long cut = weights[weights.length - 1 - keys];
            error += cut;
            items().forEach(item -> item.weight -= cut);
            items().removeIf(item -> item.weight <= 0);
        }
    }

    static void write(FrequentItems<CallerKey> summary, DataOutputStream out) throws IOException {
        out.writeLong(summary.total);
        out.writeLong(summary.error);
        out.writeInt(summary.items.size());
        for (Item<CallerKey> item : summary.items()) {
            Rows.writeText(out, item.key.kind());
            out.writeLong(item.key.digest().high());
            out.writeLong(item.key.digest().low());
            out.writeLong(item.count);
            out.writeLong(item.weight);
        }
    }

    static void read(FrequentItems<CallerKey> into, DataInputStream in) throws IOException {
        into.total += in.readLong();
        into.error += in.readLong();
        for (int left = in.readInt(); left > 0; left--) {
            CallerKey key = new CallerKey(Rows.readText(in), new Digest(in.readLong(), in.readLong()));
            into.add(key, in.readLong(), in.readLong());
        }
    }

    private Item<K> add(K key, long count, long weight) {
        Item<K> item = items.get(key);
        if (item == null) {
            item = new Item<>(key);
            items.put(key, item);
        }
        item.count += count;
        item.weight += weight;
        return item;
    }
}
