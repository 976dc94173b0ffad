package dev.ratelimit.store;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Keeps usage, and owns the time. Thread-safe. Applications use one of the two stores and do not implement this, as the
 * methods that a limiter calls may change in any release.
 */
public interface Store extends AutoCloseable {

    /**
     * Applies the operations of one decision, without blocking. Those that {@link Action#ENFORCE} are all charged or none is; so are
     * those in {@link Action#SHADOW}, and only along with the enforced ones.
     *
     * @param operations at most one for each meter and caller
     * @return a reading for each operation, in order, taken after any change. The future never fails, and may complete
     *     on an I/O thread, where nothing may block and no code of the application may run
     * @hidden
     */
    CompletableFuture<List<Reading>> apply(List<Operation> operations);

    /**
     * Applies a decision of one operation, and waits for its reading.
     *
     * @hidden
     */
    default Reading applyAndWait(Operation operation) {
        return apply(List.of(operation)).join().get(0);
    }

    /**
     * The table of a name, which is the same for every call. A store that passes operations on to another must pass this
     * on too: by default the table is empty, and refuses every change.
     *
     * @param name says in a message what the rows are, such as {@code overrides}
     * @hidden
     */
    default SharedTable table(String name, int maxRows) {
        return new SharedTable(name, maxRows, () -> Instant.ofEpochMilli(millis())) {
            @Override
            protected boolean store(int page, Map<Digest, Row> rows) {
                throw new StoreException("The " + name
                        + " cannot be stored: limiting is off, or the store does not implement Store.table");
            }
        };
    }

    /**
     * What operations must name their callers by. The default suits any store, and the others save time.
     *
     * @hidden
     */
    default Naming naming() {
        return Naming.BOTH;
    }

    /** Tells whether the store is serving. Never blocks. */
    default StoreStatus status() {
        return StoreStatus.AVAILABLE;
    }

    /** Names the settings of the store's servers that could lose usage. Never blocks. */
    default List<String> risks() {
        return List.of();
    }

    /** An estimate of the store's clock, in epoch milliseconds. Never blocks. */
    default long millis() {
        return System.currentTimeMillis();
    }

    /** How many decisions have been made without the store's server, as it was away or too slow. */
    default long localDecisions() {
        return 0;
    }

    /** How many callers' usage has been dropped from memory before it ended, for lack of room. */
    default long forgotten() {
        return 0;
    }

    @Override
    default void close() {}
}
