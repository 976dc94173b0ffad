package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import java.util.function.Function;

/** Something that is worked out from the policies in effect, and again after they have changed. Thread-safe. */
public final class PerCatalog<T> {

    private record Entry<T>(Catalog catalog, T value) {}

    private final PolicyRegistry registry;
    private final Function<Catalog, T> reader;
    private volatile Entry<T> entry;

    /** Reads the present policies at once, so that a mistake shows here. */
    public PerCatalog(PolicyRegistry registry, Function<Catalog, T> reader) {
        this.registry = registry;
        this.reader = reader;
        Catalog catalog = registry.catalog();
        this.entry = new Entry<>(catalog, reader.apply(catalog));
    }

    @SuppressWarnings("ReferenceEquality") // Each change makes a new catalog.
    public T get() {
        Entry<T> current = entry;
        Catalog catalog = registry.catalog();
        if (current.catalog() != catalog) {
            current = new Entry<>(catalog, reader.apply(catalog));
            entry = current;
        }
        return current.value();
    }
}
