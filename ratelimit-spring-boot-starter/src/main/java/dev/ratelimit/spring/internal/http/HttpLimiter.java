package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Overrides;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.spring.internal.policy.Charges;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import dev.ratelimit.spring.internal.policy.Subject;
import dev.ratelimit.spring.internal.policy.Suspects;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The steps that every web stack takes. Nothing here blocks or touches the store.
 *
 * <ol>
 *   <li>{@link #firstMatches} and {@link HttpRules#match} find the policies.
 *   <li>{@link #claims} turns the request's facts into claims, which the adapter takes to the {@link RateLimiter}.
 *   <li>{@link #record} takes the decision; {@link RequestState#headers} and {@link RefusalResponse} tell of it.
 *   <li>{@link RequestState#settle} turns the outcome into a settlement.
 * </ol>
 */
public final class HttpLimiter {

    /** The decisions that a request can meet, in their order. The last takes the place of the one before it. */
    public enum Phase {
        /** If it {@linkplain HttpRules#guardsBasicOf tries a password}, with the matches of the first filter. */
        BASIC,
        BEFORE_AUTHENTICATION,
        AFTER_AUTHENTICATION,
        /** For a 401 to a request with no principal, with the matches of the first filter. */
        FAILED_AUTHENTICATION,
        /** For a 403 to such a request, with the same matches. Only bans concern it. */
        ANONYMOUS_DENIAL;

        /** Tells whether the request was turned away with nobody signed in. */
        public boolean isAnonymous() {
            return this == FAILED_AUTHENTICATION || this == ANONYMOUS_DENIAL;
        }
    }

    private final ClientAddresses addresses;
    private final Overrides overrides;
    private final Warnings warnings = new Warnings(HttpLimiter.class, 256);

    public HttpLimiter(ClientAddresses addresses, Overrides overrides) {
        this.overrides = overrides;
        this.addresses = addresses;
    }

    /** The policies that the first filter has work for. An address that a rule has banned gets no password checked. */
    public List<Match> firstMatches(HttpRules rules, RequestView request) {
        Caller address = null;
        for (HttpPolicy policy : rules.earlyBanPolicies) {
            if (overrides.hasBans(policy.rule.name())) {
                address = address != null ? address : new RequestSubject(request, rules, addresses).substitute();
                if (overrides
                        .banOf(requireNonNull(policy.rule.ban()).trigger().policy(), address, false)
                        .isPresent()) {
                    return rules.match(request);
                }
            }
        }
        return rules.match(Stage.BEFORE_AUTHENTICATION, request);
    }

    /**
     * The claims on the limits that the request has not met yet. There may be none.
     *
     * @throws InvalidRequestException if the request must get a 400 or a 413, and spend nothing. Where there is usage to tell
     * with that, the claims only read it, and {@link #record} returns that answer
     */
    public ClaimList claims(RequestState state, Phase phase, List<Match> matches, RequestView request) {
        try {
            // Any policy may have a ban for a request that authentication has turned away.
            boolean turnedAway = phase.isAnonymous() && !state.hasReachedHandler();
            ClaimList claims = claims(state, phase, turnedAway ? state.rules.match(request) : matches, request, true);
            Suspects suspects = claims.suspects();
            if (suspects != null) {
                state.suspect(phase, suspects);
            }
            return claims;
        } catch (InvalidRequestException invalid) {
            ClaimList readings = phase == Phase.BASIC || invalid.status() != 400
                    ? null
                    : claims(state, phase, matches, request, false);
            if (readings == null || readings.claims().isEmpty()) {
                throw invalid;
            }
            readings.rejectAs(invalid);
            return readings;
        }
    }

    private ClaimList claims(
            RequestState state, Phase phase, List<Match> matches, RequestView request, boolean spends) {
        ClaimList claims = new ClaimList(overrides, state.charges.applied());
        if (!state.rules.catalog.policies().enabled()) {
            return claims;
        }
        RequestSubject subject = new RequestSubject(request, state.rules, addresses);
        if (phase == Phase.BASIC) {
            addBasic(state, claims, matches, subject, request);
            return claims;
        }
        for (Match match : matches) {
            HttpPolicy policy = match.policy();
            List<LimitRule> limits = limitsOf(policy, phase);
            boolean guarded = spends
                    && (match.charge() == Match.Charge.COST || phase.isAnonymous())
                    && (policy.rule.ban() != null || overrides.hasBans(policy.rule.name()))
                    && isGuarded(policy, phase, state);
            if ((limits.isEmpty() && !guarded) || match.charge() == Match.Charge.EXCLUDED) {
                continue;
            }
            subject.within(match);
            if (policy.exemptions.cover(subject, request)) {
                if (guarded) {
                    claims.refuseBannedByHand(match.use(), limits, subject);
                }
                continue;
            }
            if (!spends || (match.charge() == Match.Charge.FREE && phase != Phase.FAILED_AUTHENTICATION)) {
                claims.read(
                        match.use(),
                        limits.stream()
                                .filter(limit -> match.use().covers(limit, request.method()))
                                .toList(),
                        subject);
            } else if (policy.guardsSignIn && state.basic != null) {
                // The Basic name has been counted, so a request with no other name is not counted by address in its
                // place.
                claims.spend(
                        match.use(),
                        limits.stream()
                                .filter(limit -> !HttpPolicy.countsUserNames(limit)
                                        || !namesIn(limit, subject).isEmpty())
                                .toList(),
                        subject);
            } else {
                claims.spend(match.use(), limits, subject);
            }
            if (guarded && phase == Phase.BEFORE_AUTHENTICATION && policy.stage == Stage.AFTER_AUTHENTICATION) {
                claims.refuseIfBanned(match.use(), subject.substitute(), false);
            } else if (guarded) {
                claims.guard(match.use(), limits, subject, !phase.isAnonymous());
            }
        }
        return claims;
    }

    /** Reads the body's fields that a denial will be counted by, since authentication may consume the body. */
    public static void readFieldsForDenials(List<Match> matches, RequestView request) {
        for (Match match : matches) {
            if (match.charge() != Match.Charge.EXCLUDED) {
                match.policy().denialLimits.forEach(limit -> limit.readParameters(request::bodyValues));
            }
        }
    }

    /** Notes a decision on the claims. Returns the answer if the request may not go on. */
    public static @Nullable RefusalResponse record(
            RequestState state, Phase phase, ClaimList claims, Decision decision) {
        Suspects suspects = state.suspects();
        if (suspects != null) {
            // The adapter waits for it before the response leaves.
            var unused = suspects.record(claims, decision);
        }
        if (phase == Phase.BASIC && decision.admitted()) {
            // It is no part of the request's own budget, so the headers do not describe it.
            state.basic = new Charges(state.rules.catalog.policies());
            state.basic.record(claims, decision);
            return null;
        }
        state.charges.record(claims, decision);
        state.latest = decision;
        InvalidRequestException invalid = claims.rejection();
        if (invalid != null) {
            return RefusalResponse.of(invalid);
        }
        return decision.admitted() ? null : RefusalResponse.of(state, claims.refusal(decision));
    }

    /** The policy for {@link #reading}, or an {@link IllegalArgumentException} if there is none. */
    public static HttpPolicy policy(HttpRules rules, String name) {
        return rules.policy(name)
                .orElseThrow(() -> new IllegalArgumentException("There is no rate-limit policy named '" + name + "'"));
    }

    /** Claims that read the request's usage of each limit of a policy. */
    public List<Claim> reading(HttpRules rules, HttpPolicy policy, RequestView request) {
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

    /** Tells of policies that never saw a request, because a filter served it. That cannot always be known at start-up. */
    public void reportUnseen(RequestState state, RequestView request) {
        for (Match match : state.rules.match(Stage.AFTER_AUTHENTICATION, request)) {
            if (state.rules.catalog.policies().enabled()
                    && match.charge() == Match.Charge.COST
                    && match.policy().rule.limits().stream()
                            .anyMatch(limit -> match.use().covers(limit, request.method()))) {
                // Nobody expects a policy for everything to cover the login.
                warnings.once(
                        PathSamples.of(match.pattern()).startsWith("/~1")
                                ? System.Logger.Level.WARNING
                                : System.Logger.Level.ERROR,
                        "The policy '%s' did not limit a request to %s, because Spring Security or another filter answered it first. To limit such requests, use a policy with stage: before-authentication"
                                .formatted(match.policy().rule.name(), match.pattern()));
            }
        }
    }

    /**
     * Bans are checked with a policy's own limits, and for a request that authentication turns away. A rule by address
     * also refuses before that, unless it takes authentication to tell who is exempt.
     */
    private static boolean isGuarded(HttpPolicy policy, Phase phase, RequestState state) {
        if (phase.isAnonymous()) {
            return !state.hasReachedHandler();
        }
        if ((policy.stage == Stage.BEFORE_AUTHENTICATION) == (phase == Phase.BEFORE_AUTHENTICATION)) {
            return true;
        }
        return phase == Phase.BEFORE_AUTHENTICATION && policy.bansEarly;
    }

    private static List<LimitRule> limitsOf(HttpPolicy policy, Phase phase) {
        if (phase == Phase.ANONYMOUS_DENIAL) {
            return List.of();
        }
        if (phase == Phase.FAILED_AUTHENTICATION) {
            return Stream.ofNullable(policy.rule.failedAuthentications()).toList();
        }
        return (policy.stage == Stage.BEFORE_AUTHENTICATION) == (phase == Phase.BEFORE_AUTHENTICATION)
                ? policy.rule.limits()
                : List.of();
    }

    /** On the policy's own paths the ordinary decision counts the address, and the name if the request gives it too. */
    private static void addBasic(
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
