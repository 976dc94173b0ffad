package dev.ratelimit.spring.internal.http;

import dev.ratelimit.Claim;
import dev.ratelimit.Overrides;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the application's own code asks about a request that the filters have let in: its usage, and who calls. */
public final class RequestQueries {

    private final ClientAddresses addresses;
    private final Overrides overrides;

    RequestQueries(ClientAddresses addresses, Overrides overrides) {
        this.addresses = addresses;
        this.overrides = overrides;
    }

    /**
     * Claims that read the request's usage of each limit of a policy.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    public List<Claim> reading(HttpRules rules, String name, RequestView request) {
        HttpPolicy policy = rules.policy(name)
                .orElseThrow(() -> new IllegalArgumentException("There is no rate-limit policy named '" + name + "'"));
        ClaimList claims = new ClaimList(overrides, List.of());
        // Failed authentications concern only those who are not signed in.
        List<LimitRule> limits = request.principal() == null ? policy.rule.allLimits() : policy.rule.limits();
        claims.read(policy.byPath.use(), limits, subject(rules, policy.rule, request));
        return claims.claims();
    }

    /** The request as a policy sees it, for a limited method that the request has called. */
    public Subject subjectOfCall(
            HttpRules rules, PolicyRule policy, RequestView request, @Nullable RequestState state) {
        return subject(rules, policy, request).calledIn(state);
    }

    private RequestSubject subject(HttpRules rules, PolicyRule policy, RequestView request) {
        Match match = (policy.ban() == null ? policy.limits() : policy.keyed())
                        .stream()
                                .anyMatch(limit -> limit.key().has(Source.Type.PATH)
                                        || limit.key().has(Source.Type.ROUTE))
                ? rules.match(request).stream()
                        .filter(it -> it.policy().rule.name().equals(policy.name()))
                        .findFirst()
                        .orElse(null)
                : null;
        return new RequestSubject(request, rules, addresses).within(match);
    }

    /** Tells whether the request is exempt from a policy, and so are the limited methods that it calls. A ban by hand ends that. */
    public boolean exempts(HttpRules rules, PolicyRule policy, RequestView request) {
        if (!rules.exemptionsOf(policy).cover(new RequestSubject(request, rules, addresses), request)) {
            return false;
        }
        ClaimList bans = new ClaimList(overrides, List.of());
        if (overrides.hasBans(policy.name())) {
            bans.refuseBannedByHand(
                    policy.use(),
                    policy.limits().stream()
                            .filter(limit -> !limit.key().has(Source.Type.EXPRESSION))
                            .toList(),
                    subject(rules, policy, request));
        }
        return bans.claims().isEmpty();
    }
}
