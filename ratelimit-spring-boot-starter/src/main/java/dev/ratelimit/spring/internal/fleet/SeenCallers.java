package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Digest;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The callers that this instance has seen most recently, by digest. Strangers have a list of their own, so that a flood
 * of them pushes out no customer. Not thread-safe.
 */
final class SeenCallers {
    static final int MAX_STRANGERS = 10_000;
    private static final int MAX_NOTABLE = 20_000;

    private record OnPolicy(String policy, Digest caller) {}

    private final Map<Digest, Sighting> strangers = mostRecent(MAX_STRANGERS);
    private final Map<Digest, Sighting> notable = mostRecent(MAX_NOTABLE);
    private final Map<Digest, Sighting> listed = mostRecent(MAX_NOTABLE);
    private final Map<OnPolicy, Sighting> termsOfStrangers = mostRecent(MAX_STRANGERS);
    private final Map<OnPolicy, Sighting> terms = mostRecent(MAX_NOTABLE);
    private Map<Digest, Sighting> ranked = Map.of();

    void add(Digest digest, Sighting sighting) {
        (sighting.listed ? listed : sighting.isNotable() ? notable : strangers).put(digest, sighting);
    }

    void add(String policy, Digest digest, Sighting sighting) {
        add(digest, sighting);
        OnPolicy key = new OnPolicy(policy, digest);
        Sighting known = termsOf(policy, digest);
        terms.remove(key);
        termsOfStrangers.remove(key);
        Sighting latest = known == null ? sighting : known.or(sighting);
        if (latest.hasTerms()) {
            (latest.isNotable() ? terms : termsOfStrangers).put(key, latest);
        }
    }

    /** Keeps the names of the callers in this instance's rankings, for as long as they are there. */
    void keep(Stream<Digest> digests, Map<Digest, Sighting> justSeen) {
        Map<Digest, Sighting> next = new HashMap<>();
        digests.forEach(
                digest -> next.computeIfAbsent(digest, same -> justSeen.getOrDefault(digest, ranked.get(digest))));
        ranked = next;
    }

    Optional<Sighting> find(Digest digest) {
        return Stream.of(ranked, listed, notable, strangers)
                .flatMap(callers -> Stream.ofNullable(callers.get(digest)))
                .findFirst();
    }

    @Nullable
    Sighting termsOf(String policy, Digest digest) {
        OnPolicy key = new OnPolicy(policy, digest);
        return terms.getOrDefault(key, termsOfStrangers.get(key));
    }

    /** Not a cache that weighs frequency: the customer who has just been refused once is the one that support asks about. */
    private static <K> Map<K, Sighting> mostRecent(int max) {
        return new LinkedHashMap<>(16, 0.75f, true) {
            private static final long serialVersionUID = 1L;

            @Override
            protected boolean removeEldestEntry(Map.Entry<K, Sighting> eldest) {
                return size() > max;
            }
        };
    }
}
