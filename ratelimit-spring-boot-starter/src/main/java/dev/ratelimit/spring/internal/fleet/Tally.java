package dev.ratelimit.spring.internal.fleet;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** One minute's requests by policy, with callers known by a {@code K}. Not thread-safe. */
final class Tally<K> {
    static final long MINUTE_MILLIS = 60_000;
    static final long STEP_MILLIS = 10_000;
    static final int STEPS = (int) (MINUTE_MILLIS / STEP_MILLIS);

    /** A trim leaves a list this many callers, unless all lists together then have over {@link #BUDGET}. */
    static final int MOST_CALLERS = 100;

    static final int FEWEST_CALLERS = 5;
    static final int BUDGET = 2_000;

    /** Code can make up policies without end. */
    private static final int MAX_POLICIES = 10_000;

    /** One policy's part. */
    static final class Counts<K> {
        final long[] admitted = new long[STEPS];
        final long[] refused = new long[STEPS];
        final FrequentItems<K> busiest = new FrequentItems<>();
        final FrequentItems<K> mostRefused = new FrequentItems<>();
    }

    final Map<String, Counts<K>> policies = new HashMap<>();

    /** Past the bound on policies, what is returned counts for nothing. */
    Counts<K> of(String policy) {
        Counts<K> counts = policies.get(policy);
        if (counts == null) {
            counts = new Counts<>();
            if (policies.size() < MAX_POLICIES) {
                policies.put(policy, counts);
            }
        }
        return counts;
    }

    <T> void addAll(Tally<T> other, Function<T, K> keys) {
        other.policies.forEach((policy, theirs) -> {
            Counts<K> ours = of(policy);
            for (int step = 0; step < STEPS; step++) {
                ours.admitted[step] += theirs.admitted[step];
                ours.refused[step] += theirs.refused[step];
            }
            ours.busiest.addAll(theirs.busiest, keys);
            ours.mostRefused.addAll(theirs.mostRefused, keys);
        });
    }

    Stream<FrequentItems<K>> lists() {
        return policies.values().stream().flatMap(counts -> Stream.of(counts.busiest, counts.mostRefused));
    }

    /** Cuts the longest lists down. Returns how many callers are left in all. */
    int trim() {
        for (int callers = MOST_CALLERS; ; callers = Math.max(FEWEST_CALLERS, callers / 2)) {
            int left = 0;
            for (FrequentItems<K> list : lists().toList()) {
                list.trim(callers);
                left += list.items().size();
            }
            if (left <= BUDGET || callers == FEWEST_CALLERS) {
                return left;
            }
        }
    }
}
