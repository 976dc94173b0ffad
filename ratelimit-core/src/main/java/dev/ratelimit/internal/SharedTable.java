package dev.ratelimit.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.ratelimit.store.StoreException;
import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A bounded map that all instances of a store see. Thread-safe. Not for applications.
 *
 * <p>Each instance has a whole copy, in pages. A change replaces one page, and only if nobody else has replaced it
 * since it was read. By itself this class is the table of one process; a remote store overrides {@link #fetch} and
 * {@link #store}.
 */
public class SharedTable {
    /** The expiry of a row that stays until it is removed. */
    public static final long NEVER = Long.MAX_VALUE;

    /** The largest value. */
    public static final int MAX_VALUE_BYTES = 8 << 20;

    /** How often a remote store brings a watched table up to date. */
    public static final long POLL_MILLIS = 200;

    /** Part of the stored format. */
    protected static final int PAGES = 256;

    private static final int MAX_ATTEMPTS = 200;

    /**
     * One row. Nobody may change its value's bytes.
     *
     * @param expiresAt epoch milliseconds on the store's clock, or {@link #NEVER}
     */
    @SuppressWarnings("ArrayRecordComponent") // Compared by content.
    public record Row(Digest key, byte[] value, long expiresAt) {
        public Row {
            if (value.length > MAX_VALUE_BYTES) {
                throw new IllegalArgumentException("A shared value has at most 8 MB, not " + value.length + " bytes");
            }
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Row that
                    && key.equals(that.key)
                    && expiresAt == that.expiresAt
                    && Arrays.equals(value, that.value);
        }

        @Override
        public int hashCode() {
            return key.hashCode();
        }
    }

    /** Turns a key's row into the next. Null is no row. It runs again if another instance was quicker. */
    public interface Edit {
        @Nullable
        Row apply(@Nullable Row current);
    }

    /**
     * Hears of changes, in order: under the table's lock, so it must not block, and before a change of this instance
     * returns. It may hear of a row's expiry late, so it must check the time itself.
     */
    public interface Listener {
        /** A row that was replaced is in both lists: the old one among the removed. */
        void changed(List<Row> added, List<Row> removed);
    }

    private record Page(Map<Digest, Row> rows, long firstExpiry) {}

    private final String name;
    private final int maxRows;
    private final InstantSource clock;
    private final AtomicReferenceArray<Page> pages = new AtomicReferenceArray<>(
            Collections.nCopies(PAGES, new Page(Map.of(), NEVER)).toArray(Page[]::new));
    private final ReentrantLock lock = new ReentrantLock();
    private final Warnings warnings = new Warnings(SharedTable.class);

    // Guarded by the lock.
    private final List<Supplier<@Nullable Listener>> listeners = new ArrayList<>();
    private final Map<Digest, Row> untoldAdded = new HashMap<>();
    private final List<Row> untoldRemoved = new ArrayList<>();
    private int size;
    private long caughtUpAt;

    /** A table of this process alone. */
    public SharedTable(String name, int maxRows, InstantSource clock) {
        this.name = name;
        this.maxRows = maxRows;
        this.clock = clock;
    }

    /** Which digest of a caller all who see this table agree on. */
    public Naming naming() {
        return Naming.IN_PROCESS;
    }

    /** The rows as last known, without the expired. Never blocks. Only a watched table keeps up by itself. */
    public final List<Row> rows() {
        long now = clock.millis();
        return IntStream.range(0, PAGES)
                .mapToObj(this::page)
                .flatMap(page -> page.values().stream())
                .filter(row -> row.expiresAt() > now)
                .toList();
    }

    /** A key's row as last known, unless it has expired. Never blocks. */
    public final @Nullable Row get(Digest key) {
        Row row = page(pageOf(key)).get(key);
        return row != null && row.expiresAt() > clock.millis() ? row : null;
    }

    /**
     * All rows, fresh from the store. Blocks.
     *
     * @throws StoreException if the store did not tell
     */
    public final List<Row> read() {
        refresh();
        return rows();
    }

    /**
     * Brings this instance's copy up to date. Blocks.
     *
     * @throws StoreException if the store did not tell
     */
    public final void refresh() {
        locked(this::catchUp);
    }

    /** Adds or replaces a row, as {@link #update} does. */
    public final void put(Digest key, byte[] value, long expiresAt) {
        Row row = new Row(key, value, expiresAt);
        update(key, current -> row);
    }

    /** Removes a row, as {@link #update} does. Returns it, or null if there was none. */
    public final @Nullable Row remove(Digest key) {
        return update(key, current -> null);
    }

    /**
     * Changes a row in one atomic step. Blocks.
     *
     * @return the row that was there before
     * @throws StoreException if the store did not confirm the change, or the table is full
     */
    public final @Nullable Row update(Digest key, Edit edit) {
        Map<Digest, @Nullable Row> before = new HashMap<>();
        updateAll(Map.of(key, edit), before);
        return before.get(key);
    }

    /**
     * Changes many rows, in far fewer calls than one by one. If it throws, some of them may have been changed. Instances
     * that add rows at the same moment may together pass the bound by what they add.
     *
     * @param before receives, for each edit that has been made, the row that was there before
     */
    public final void updateAll(Map<Digest, Edit> edits, Map<Digest, @Nullable Row> before) {
        Map<Integer, Map<Digest, Edit>> byPage = new HashMap<>();
        edits.forEach((key, edit) ->
                byPage.computeIfAbsent(pageOf(key), page -> new HashMap<>()).put(key, edit));
        locked(() -> {
            catchUp();
            byPage.forEach((page, own) -> {
                // No poll can run meanwhile.
                if (System.nanoTime() - caughtUpAt > MILLISECONDS.toNanos(POLL_MILLIS)) {
                    catchUp();
                    tellAll();
                }
                edit(page, own, before);
            });
        });
    }

    /**
     * Reads the table if the store is there, and gives the listener all rows before it returns. From then on, the
     * listener hears of each change within a second, but for an outage. Blocks.
     */
    public final void watch(Listener listener) {
        watch(listener, () -> listener);
    }

    /** As {@link #watch(Listener)}, for as long as something else holds on to the listener. */
    public final void watchWeakly(Listener listener) {
        watch(listener, new WeakReference<>(listener)::get);
    }

    /** Calls {@link #replace} for each page that has changed in the store. Runs under the lock. */
    protected void fetch() {}

    /** Stores a page. Returns false if another instance has changed it since it was fetched. Runs under the lock. */
    protected boolean store(int page, Map<Digest, Row> rows) {
        return true;
    }

    /** From now on, a remote store must call {@link #refresh} every {@link #POLL_MILLIS}. */
    protected void watched() {}

    /** Tells whether another thread is reading or changing the table, and so keeps it up to date. */
    protected final boolean isBusy() {
        return lock.isLocked();
    }

    protected final Map<Digest, Row> page(int page) {
        return pages.get(page).rows();
    }

    /** Takes a page into this instance's copy, without its expired rows. */
    protected final void replace(int page, Map<Digest, Row> rows) {
        Map<Digest, Row> old = page(page);
        long now = clock.millis();
        rows.values().removeIf(row -> row.expiresAt() <= now);
        long firstExpiry = NEVER;
        for (Map.Entry<Digest, Row> entry : rows.entrySet()) {
            Row known = old.get(entry.getKey());
            if (entry.getValue().equals(known)) {
                // Listeners may hold on to it, and one copy is enough.
                entry.setValue(requireNonNull(known));
            }
            firstExpiry = Math.min(firstExpiry, entry.getValue().expiresAt());
        }
        old.forEach((key, row) -> {
            if (!row.equals(rows.get(key)) && untoldAdded.remove(key) == null) {
                untoldRemoved.add(row);
            }
        });
        rows.forEach((key, row) -> {
            if (!row.equals(old.get(key))) {
                untoldAdded.put(key, row);
            }
        });
        size += rows.size() - old.size();
        pages.set(page, new Page(rows, firstExpiry));
    }

    private void watch(Listener listener, Supplier<@Nullable Listener> reference) {
        try {
            refresh();
        } catch (StoreException readWhenItReturns) {
            // The store reports its own outages.
        }
        locked(() -> {
            listener.changed(rows(), List.of());
            listeners.removeIf(other -> other.get() == null);
            listeners.add(reference);
        });
        watched();
    }

    private void edit(int page, Map<Digest, Edit> edits, Map<Digest, @Nullable Row> before) {
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            Map<Digest, Row> old = page(page);
            Map<Digest, Row> next = new HashMap<>(old);
            edits.forEach((key, edit) -> next.compute(key, (same, current) -> edit.apply(current)));
            if (next.size() > old.size() && size + next.size() - old.size() > maxRows) {
                throw new StoreException(
                        "The store has room for %d %s, and is full. Remove some".formatted(maxRows, name));
            }
            boolean same = edits.keySet().stream().allMatch(key -> Objects.equals(old.get(key), next.get(key)));
            if (same || store(page, next)) {
                replace(page, next);
                edits.keySet().forEach(key -> before.put(key, old.get(key)));
                return;
            }
            fetch();
        }
        throw new StoreException("The change was not stored, as other instances keep changing the " + name);
    }

    private void catchUp() {
        fetch();
        caughtUpAt = System.nanoTime();
        long now = clock.millis();
        for (int page = 0; page < PAGES; page++) {
            if (pages.get(page).firstExpiry() <= now) {
                replace(page, new HashMap<>(page(page)));
            }
        }
    }

    private void locked(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            try {
                tellAll();
            } finally {
                lock.unlock();
            }
        }
    }

    private void tellAll() {
        if (!untoldAdded.isEmpty() || !untoldRemoved.isEmpty()) {
            List<Row> added = List.copyOf(untoldAdded.values());
            List<Row> removed = List.copyOf(untoldRemoved);
            untoldAdded.clear();
            untoldRemoved.clear();
            listeners.stream()
                    .map(Supplier::get)
                    .filter(Objects::nonNull)
                    .forEach(listener -> tell(listener, added, removed));
        }
    }

    private void tell(Listener listener, List<Row> added, List<Row> removed) {
        try {
            listener.changed(added, removed);
        } catch (RuntimeException e) {
            warnings.once(Level.ERROR, "A change of the " + name + " could not be applied: " + e);
        }
    }

    private static int pageOf(Digest key) {
        return (int) (key.low() >>> 56);
    }
}
