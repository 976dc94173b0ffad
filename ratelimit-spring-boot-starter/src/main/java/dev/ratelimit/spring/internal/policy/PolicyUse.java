package dev.ratelimit.spring.internal.policy;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A policy as a path or an annotation attaches it.
 *
 * @param units the policy's, with any costs that the annotation replaces
 * @param caller on a bean method, what stands in for the caller
 */
public record PolicyUse(
        PolicyRule policy,
        Map<String, Unit> units,
        Duration maxWait,
        @Nullable Key caller) {

    public Unit unit(LimitRule limit) {
        return requireNonNull(units.get(limit.limit().unit()));
    }

    /** The limits that count a request of this HTTP method, or a call with no request. */
    public boolean covers(LimitRule limit, @Nullable String method) {
        return method == null
                || (policy.methods().contains(method) && limit.methods().contains(method));
    }

    /** Everything that the limits read before the work. */
    public List<Source> sources() {
        Stream<Source> read = policy.keyed().stream()
                .flatMap(limit -> Stream.of(
                                limit.key().parts().stream(),
                                Stream.ofNullable(limit.needsCaller() ? Source.CALLER : null),
                                unit(limit).sources().stream())
                        .flatMap(sources -> sources));
        return Stream.concat(read, caller == null ? Stream.empty() : caller.parts().stream())
                .distinct()
                .toList();
    }
}
