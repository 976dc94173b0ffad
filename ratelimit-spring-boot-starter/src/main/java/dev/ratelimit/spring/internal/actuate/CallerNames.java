package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.Caller;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.http.CallerIds;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.Source;
import io.netty.util.NetUtil;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** Reads the policy and the caller that a person means, as they would be read from a request. */
final class CallerNames {

    private static final String IP = Source.Type.IP.kind();

    private CallerNames() {}

    static PolicyRule policy(PolicyRegistry registry, String name) {
        return registry.catalog()
                .policies()
                .find(name)
                .orElseThrow(() -> EndpointException.notFound("There is no such policy"));
    }

    /**
     * Reads a caller from the path, or from the query: Spring Security and the servers refuse many texts in a path.
     *
     * @param kinds one, or those of a combined key with a plus between them
     * @param segments an id for each kind, or none. The last may hold slashes, so it takes all the rest
     */
    static Caller read(String kinds, List<String> segments, Arguments arguments) {
        String[] names = StringUtils.tokenizeToStringArray(kinds, "+ ");
        List<String> queried = arguments.all("id");
        String digest = arguments.text("digest");
        long ways = Stream.of(!segments.isEmpty(), !queried.isEmpty(), digest != null)
                .filter(given -> given)
                .count();
        if (ways == 0) {
            throw EndpointException.notFound("The path is <policy>/<kind>/<id>");
        }
        Assert.isTrue(ways == 1, "Name the caller once: in the path, by 'id', or by 'digest'");
        if (digest != null) {
            return Caller.ofDigest(String.join("+", names), Digest.ofHex(digest.strip()));
        }
        List<String> ids = segments.isEmpty() ? queried : segments;
        Assert.isTrue(
                names.length > 0 && names.length <= ids.size() && queried.size() <= names.length,
                "Give one id for each kind");
        return CallerIds.asCounted(Caller.combining(IntStream.range(0, names.length)
                .mapToObj(i -> Caller.of(
                        names[i], i < names.length - 1 ? ids.get(i) : String.join("/", ids.subList(i, ids.size()))))
                .toList()));
    }

    /** Refuses an id that no request can have, since a change for it would look done and do nothing. */
    static void checkIds(Caller caller) {
        for (Caller part : caller.isOnlyDigest() ? List.<Caller>of() : caller.parts()) {
            Assert.isTrue(
                    !part.kind().equals(IP)
                            || NetUtil.isValidIpV4Address(part.id())
                            || NetUtil.isValidIpV6Address(part.id().replaceFirst("/64$", "")),
                    "The id of an 'ip' is one address, such as 203.0.113.7. A range or a host name cannot be used");
            Assert.isTrue(
                    !part.kind().equals(Caller.EVERYONE.kind()) || part.id().equals(Caller.EVERYONE.id()),
                    "The id of 'global' is 'all'");
        }
    }
}
