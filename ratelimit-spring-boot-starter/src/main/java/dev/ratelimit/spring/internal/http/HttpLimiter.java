package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Overrides;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.spring.internal.policy.Charges;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PossibleOffences;
import dev.ratelimit.spring.internal.policy.Stage;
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

    /** The decisions that a request can meet, in their order. */
    public enum Phase {
        /** If it {@linkplain HttpRules#guardsBasicOf tries a password}, with the matches of the first filter. */
        BASIC,
        BEFORE_AUTHENTICATION,
        AFTER_AUTHENTICATION,
        /** For a 401 to a request with no principal, with the matches of the first filter. */
        FAILED_AUTHENTICATION,
        /** For a 403 to such a request, with the same matches. Only bans concern it. */
        ANONYMOUS_DENIAL;

        /** The one in which the policies of a stage count their own limits. */
        public static Phase of(Stage stage) {
            return stage == Stage.BEFORE_AUTHENTICATION ? BEFORE_AUTHENTICATION : AFTER_AUTHENTICATION;
        }

        /** Tells whether the request was turned away with nobody signed in. */
        public boolean isAnonymous() {
            return this == FAILED_AUTHENTICATION || this == ANONYMOUS_DENIAL;
        }
    }

    public final RequestQueries queries;

    private final ClientAddresses addresses;
    private final Overrides overrides;
    private final Warnings warnings = new Warnings(HttpLimiter.class, 256);

    public HttpLimiter(ClientAddresses addresses, Overrides overrides) {
        this.overrides = overrides;
        this.addresses = addresses;
        this.queries = new RequestQueries(addresses, overrides);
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
            PossibleOffences offences = claims.offences();
            if (offences != null) {
                state.addOffences(phase, offences);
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
            BasicSignIns.addClaims(state, claims, matches, subject, request);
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
                claims.spend(match.use(), BasicSignIns.stillToCount(limits, subject), subject);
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
        PossibleOffences offences = state.offences();
        if (offences != null) {
            // The adapter waits for it before the response leaves.
            var unused = offences.record(claims, decision);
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
        return phase == Phase.of(policy.stage) || (phase == Phase.BEFORE_AUTHENTICATION && policy.bansEarly);
    }

    private static List<LimitRule> limitsOf(HttpPolicy policy, Phase phase) {

        if (phase == Phase.FAILED_AUTHENTICATION) {
            return Stream.ofNullable(policy.rule.failedAuthentications()).toList();
        }
        return phase == Phase.of(policy.stage) ? policy.rule.limits() : List.of();
    }
}
