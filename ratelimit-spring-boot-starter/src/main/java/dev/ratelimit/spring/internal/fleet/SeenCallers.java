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

    private final Map<Digest, SeenCaller> strangers = mostRecent(MAX_STRANGERS);
    private final Map<Digest, SeenCaller> notable = mostRecent(MAX_NOTABLE);
    private final Map<Digest, SeenCaller> listed = mostRecent(MAX_NOTABLE);
    private final Map<OnPolicy, SeenCaller> termsOfStrangers = mostRecent(MAX_STRANGERS);
    private final Map<OnPolicy, SeenCaller> terms = mostRecent(MAX_NOTABLE);
    private Map<Digest, SeenCaller> ranked = Map.of();

    void add(Digest digest, SeenCaller seenCaller) {
        (seenCaller.listed ? listed : seenCaller.isNotable() ? notable : strangers).put(digest, seenCaller);
    }

    void add(String policy, Digest digest, SeenCaller seenCaller) {
        add(digest, seenCaller);
        OnPolicy key = new OnPolicy(policy, digest);
        SeenCaller known = termsOf(policy, digest);
        terms.remove(key);
        termsOfStrangers.remove(key);
        SeenCaller latest = known == null ? seenCaller : known.or(seenCaller);
        if (latest.hasTerms()) {
            (latest.isNotable() ? terms : termsOfStrangers).put(key, latest);
        }
    }

    /** Keeps the names of the callers in this instance's rankings, for as long as they are there. */
    void keep(Stream<Digest> digests, Map<Digest, SeenCaller> justSeen) {
        Map<Digest, SeenCaller> next = new HashMap<>();
        digests.forEach(
                digest -> next.computeIfAbsent(digest, same -> justSeen.getOrDefault(digest, ranked.get(digest))));
        ranked = next;
    }

    Optional<SeenCaller> find(Digest digest) {
        return Stream.of(ranked, listed, notable, strangers)
                .flatMap(callers -> Stream.ofNullable(callers.get(digest)))
                .findFirst();
    }

    @Nullable
    SeenCaller termsOf(String policy, Digest digest) {
        OnPolicy key = new OnPolicy(policy, digest);
        return terms.getOrDefault(key, termsOfStrangers.get(key));
    }

    /** Not a cache that weighs frequency: the customer who has just been refused once is the one that support asks about. */
    private static <K> Map<K, SeenCaller> mostRecent(int max) {
        return new LinkedHashMap<>(16, 0.75f, true) {
            private static final long serialVersionUID = 1L;

            @Override
            protected boolean removeEldestEntry(Map.Entry<K, SeenCaller> eldest) {
                return size() > max;
            }
        };
    }
}
