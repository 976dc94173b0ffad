package dev.ratelimit.spring.internal.policy;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A set of HTTP methods. */
public final class Methods {

    /** Every method. */
    public static final Methods ALL = new Methods(Set.of(), true, true);

    private static final List<String> READS = List.of("GET", "HEAD", "OPTIONS");

    /** The methods that can be named. */
    public static final List<String> KNOWN =
            List.of("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "TRACE", "QUERY");

    private final Set<String> named;
    private final boolean reads;
    private final boolean writes;

    private Methods(Set<String> named, boolean reads, boolean writes) {
        this.named = named;
        this.reads = reads;
        this.writes = writes;
    }

    /** Reads method names, {@code read} and {@code write}. No words mean every method. */
    public static Methods parse(List<String> words) {
        Set<String> named = new TreeSet<>();
        words.forEach(word -> named.add(word.strip().toUpperCase(Locale.ROOT)));
        boolean reads = named.remove("READ");
        boolean writes = named.remove("WRITE");
        for (String method : named) {
            if (!KNOWN.contains(method)) {
                throw new IllegalArgumentException(
                        "'" + method + "' is not a method. Use read, write, or any of " + KNOWN);
            }
        }
        if (named.contains("GET")) {
            // Spring MVC runs the GET handler for it.
            named.add("HEAD");
        }
        return words.isEmpty() ? ALL : new Methods(named, reads, writes);
    }

    public boolean contains(String method) {
        return (reads && writes) || (READS.contains(method) ? reads : writes) || named.contains(method);
    }

    /** The value for a method: under its own name, or else under {@code READ} or {@code WRITE}. */
    static <T> @Nullable T lookUp(Map<String, T> values, String method) {
        T value = values.get(method.equals("HEAD") && !values.containsKey(method) ? "GET" : method);
        return value != null ? value : values.get(READS.contains(method) ? "READ" : "WRITE");
    }

    public boolean containsAll(Methods other) {
        return (reads && writes) || KNOWN.stream().allMatch(method -> contains(method) || !other.contains(method));
    }

    public boolean overlaps(Methods other) {
        return KNOWN.stream().anyMatch(method -> contains(method) && other.contains(method));
    }

    @Override
    public String toString() {
        return reads && writes
                ? "all"
                : Stream.concat(Stream.of(reads ? "read" : "", writes ? "write" : ""), named.stream())
                        .filter(word -> !word.isEmpty())
                        .collect(joining(", "));
    }
}
