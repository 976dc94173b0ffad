package dev.ratelimit.spring.actuate;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.http.Addresses;
import dev.ratelimit.spring.http.KeySpellings;
import dev.ratelimit.spring.policy.LimitRule;
import dev.ratelimit.spring.policy.PolicyRule;
import dev.ratelimit.spring.policy.Source;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** Reads the caller that a person means by a kind and an id, as it would be read from a request. */
final class CallerNames {

    private CallerNames() {}

    /**
     * Reads a caller of a policy.
     *
     * @param kinds one, or those of a combined key with a plus between them
     * @param segments an id for each kind. The last may hold slashes, so it takes all the rest
     */
    static Caller read(PolicyRule policy, String kinds, List<String> segments) {
        String[] names = StringUtils.tokenizeToStringArray(kinds, "+ ");
        Assert.isTrue(names.length > 0 && names.length <= segments.size(), "Give an id for each kind");
        Caller caller = Caller.combining(IntStream.range(0, names.length)
                .mapToObj(i -> part(
                        names[i],
                        i < names.length - 1
                                ? segments.get(i)
                                : String.join("/", segments.subList(i, segments.size()))))
                .toList());
        if (limitsOf(policy, caller).isEmpty()) {
            throw new IllegalArgumentException("No limit of the policy counts by that kind. The keys are "
                    + policy.allLimits().stream().map(LimitRule::key).distinct().toList());
        }
        return caller;
    }

    /** The limits that can count such a caller. */
    static List<LimitRule> limitsOf(PolicyRule policy, Caller caller) {
        List<Caller> parts = caller.parts();
        return policy.allLimits().stream()
                .filter(limit -> {
                    List<Source> key = limit.key().parts();
                    return (key.size() == 1 && key.get(0).type() == Source.Type.EXPRESSION)
                            || (key.size() == parts.size()
                                    && IntStream.range(0, key.size())
                                            .allMatch(i -> yields(
                                                    key.get(i).type(),
                                                    parts.get(i).kind())));
                })
                .toList();
    }

    private static Caller part(String kind, String id) {
        return Caller.of(
                kind,
                kind.equalsIgnoreCase(Source.Type.IP.kind())
                        ? Addresses.group(id)
                        : kind.equalsIgnoreCase(Source.Type.PARAM.kind()) ? KeySpellings.fold(id) : id);
    }

    private static boolean yields(Source.Type type, String kind) {
        return type == Source.Type.CALLER
                || kind.equals(type.kind())
                || (type.isNamed() && kind.equals(Source.Type.IP.kind()));
    }
}
