package dev.ratelimit.store;

import java.util.List;

/** Keeps usage, and owns the time. Implementations are thread-safe. */
public interface Store extends AutoCloseable {

    /**
     * Applies the operations of one decision. Those that {@link Action#ENFORCE} are all charged or none is; so are
     * those in {@link Action#SHADOW}, and only along with the enforced ones.
     *
     * @param operations at most one for each meter and caller
     * @return a reading for each operation, in order, taken after any change
     */
    List<Reading> apply(List<Operation> operations);

    /** Tells whether the store is serving. Never blocks. */
    default StoreStatus status() {
        return StoreStatus.AVAILABLE;
    }

    @Override
    default void close() {}
}
