package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.util.List;

/** Counts HTTP Basic credentials for the sign-in policies, on any path, and keeps one guess from counting twice. */
final class BasicSignIns {

    private BasicSignIns() {}

    /** Once the Basic name has been counted, a request with no other name is not counted by address in its place. */
    static List<LimitRule> stillToCount(List<LimitRule> limits, Subject subject) {
        return limits.stream()
                .filter(limit -> !HttpPolicy.countsUserNames(limit)
                        || !namesIn(limit, subject).isEmpty())
                .toList();
    }

    /** On the policy's own paths the ordinary decision counts the address, and the name if the request gives it too. */
    static void addClaims(
            RequestState state, ClaimList claims, List<Match> matches, RequestSubject subject, RequestView request) {
        BasicSubject basic = new BasicSubject(subject, requireNonNull(Credentials.basicName(request)));
        state.signIn().triesBasic(basic.name());
        for (HttpPolicy policy : state.rules.signInPolicies) {
            if (request.path().readings.stream()
                            .allMatch(
                                    reading -> PathRule.anyMatches(policy.scope.excluded(), request.method(), reading))
                    || policy.exemptions.cover(subject, request)) {
                continue;
            }
            Match own = matches.stream()
                    .filter(match -> match.policy().equals(policy) && match.charge() == Match.Charge.COST)
                    .findFirst()
                    .orElse(null);
            subject.within(own);
            claims.spend(
                    policy.byPath.use(),
                    policy.rule.limits().stream()
                            .filter(limit -> (own == null || !own.use().covers(limit, request.method()))
                                    ? limit.refundOn().coversSuccess()
                                    : HttpPolicy.countsUserNames(limit)
                                            && !namesIn(limit, subject).containsAll(namesIn(limit, basic)))
                            .toList(),
                    basic);
            claims.guard(policy.byPath.use(), List.of(), basic, false);
        }
    }

    private static List<Caller> namesIn(LimitRule limit, Subject subject) {
        return limit.key().parts().stream()
                .filter(part -> part.type() == Source.Type.PARAM)
                .flatMap(part -> subject.values(part).stream())
                .toList();
    }
}
