package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.Overrides;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimitExceededException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Gathers the claims of one decision, from any number of policies. */
public final class ClaimList {

    private final Overrides overrides;
    private final List<AppliedLimit> earlier;
    private final List<Claim> claims = new ArrayList<>(2);
    private final List<LimitRule> rules = new ArrayList<>(2);
    private final List<Unit> units = new ArrayList<>(2);
    private Duration maxWait = Duration.ZERO;
    private @Nullable InvalidRequestException invalid;
    private @Nullable PossibleOffences offences;

    /** Starts a decision for a request that has met the earlier limits already, and does not pay them twice. */
    public ClaimList(Overrides overrides, List<AppliedLimit> earlier) {
        this.overrides = overrides;
        this.earlier = earlier;
    }

    /**
     * Asks to spend the subject's cost from those of the limits that cover it.
     *
     * @throws InvalidRequestException if a key or a cost of an enforced limit cannot be read
     */
    public void spend(PolicyUse use, List<LimitRule> limits, Subject subject) {
        Unit priced = null;
        long cost = 1;
        for (LimitRule limit : limits) {
            if (!use.covers(limit, subject.method())) {
                continue;
            }
            try {
                List<Caller> callers = limit.callers(subject, true);
                Unit unit = use.unit(limit);
                boolean counted = limit.limit().algorithm() != Algorithm.CONCURRENCY
                        && !limit.equals(use.policy().failedAuthentications());
                if (counted && !callers.isEmpty() && !unit.equals(priced)) {
                    cost = unit.cost(subject);
                    priced = unit;
                }
                for (Caller caller : callers) {
                    spend(use, limit, caller, counted ? cost : 1);
                }
            } catch (InvalidRequestException e) {
                if (!limit.limit().shadow()) {
                    throw e.in(limit.response());
                }
            }
        }
        if (claims.size() > RateLimiter.MAX_CLAIMS) {
            throw new InvalidRequestException("The request has too many different keys. Send one value for each.");
        }
    }

    /**
     * Notes whose offence the request may turn out to be, and has the decision refused if one of its callers is banned. The
     * limiter checks those that are counted. This adds the ban rule's, the address, and those of limits for other methods.
     * Call it after {@link #spend}.
     *
     * @param identified false for a request that authentication has turned away
     * @throws InvalidRequestException if the rule's key cannot be read, which would otherwise be a way around a ban
     */
    public void guard(PolicyUse use, List<LimitRule> limits, Subject subject, boolean identified) {
        BanRule rule = use.policy().ban();
        if (rule != null) {
            List<Caller> callers = rule.shadow()
                    ? callersOrNone(() -> rule.callers(subject, identified))
                    : rule.callers(subject, identified);
            for (Caller caller : callers) {
                refuseIfBanned(use, caller, false);
                // One client would otherwise get all the clients of its proxy banned.
                if (!(hasAddress(caller) && subject.hasProxyAddress())) {
                    offences =
                            offences != null ? offences : new PossibleOffences(overrides, subject.offencesOfRequest());
                    offences.add(rule, caller);
                }
            }
        }
        if (overrides.hasBans(use.policy().name())) {
            refuseBannedByHand(
                    use,
                    limits.stream()
                            .filter(limit -> !use.covers(limit, subject.method()))
                            .toList(),
                    subject);
        }
    }

    /** Has the decision refused if a person has banned the address, or a caller of these limits. It holds for the exempt too. */
    public void refuseBannedByHand(PolicyUse use, List<LimitRule> limits, Subject subject) {
        if (overrides.hasBans(use.policy().name(), Source.Type.IP.kind())
                && subject.substitute().kind().equals(Source.Type.IP.kind())) {
            refuseIfBanned(use, subject.substitute(), true);
        }
        for (LimitRule limit : limits) {
            callersOrNone(() -> limit.callers(subject, false)).forEach(caller -> refuseIfBanned(use, caller, true));
        }
    }

    /** Has the decision refused if the caller is banned. It is reported under the first of the policy's enforced limits. */
    public void refuseIfBanned(PolicyUse use, Caller caller, boolean byHandOnly) {
        if (overrides.hasBans(use.policy().name())) {
            List<LimitRule> all = use.policy().allLimits();
            LimitRule limit =
                    all.stream().filter(it -> !it.limit().shadow()).findFirst().orElse(all.get(0));
            overrides
                    .banOf(limit.policy(), caller, byHandOnly)
                    .filter(ban -> !refusesAlready(limit, ban))
                    .ifPresent(ban -> add(
                            use, limit, overrides.refusing(Claim.of(limit.policy(), limit.limit(), caller, 1), ban)));
        }
    }

    /** Null unless a policy has a ban rule. */
    public @Nullable PossibleOffences offences() {
        return offences;
    }

    /** Asks only for the usage. */
    public void read(PolicyUse use, List<LimitRule> limits, Subject subject) {
        for (LimitRule limit : limits) {
            if (earlier.stream().noneMatch(applied -> applied.rule().equals(limit))) {
                limit.callers(subject, false)
                        .forEach(caller -> add(use, limit, Claim.free(limit.policy(), limit.limit(), caller)));
            }
        }
    }

    /** Notes that these claims only read, for the headers of a response that says why the request is invalid. */
    public void rejectAs(InvalidRequestException reason) {
        invalid = reason;
    }

    public @Nullable InvalidRequestException rejection() {
        return invalid;
    }

    public List<Claim> claims() {
        return claims;
    }

    /** The longest that any of the policies lets the request wait. */
    public Duration maxWait() {
        return maxWait;
    }

    /** Takes the claims to the limiter. Blocks for up to {@link #maxWait()}. */
    public Decision acquire(RateLimiter limiter) throws InterruptedException {
        return maxWait.isZero() ? limiter.tryAcquire(claims) : limiter.acquire(claims, maxWait);
    }

    List<AppliedLimit> applied(Decision decision) {
        List<AppliedLimit> applied = new ArrayList<>(rules.size());
        for (int i = 0; i < rules.size(); i++) {
            applied.add(new AppliedLimit(
                    rules.get(i), units.get(i), decision.usages().get(i)));
        }
        return applied;
    }

    /** What to tell of a decision that was not admitted. */
    public RateLimitExceededException refusal(Decision decision) {
        Usage refusedBy = decision.refusedBy().orElseThrow();
        return new RateLimitExceededException(
                rule(decision.usages().indexOf(refusedBy)).responseTo(refusedBy).refusal(decision, refusedBy));
    }

    LimitRule rule(int claim) {
        return rules.get(claim);
    }

    /** A forward to a costlier handler pays the difference. */
    private void spend(PolicyUse use, LimitRule limit, Caller caller, long cost) {
        long owed = cost;
        for (AppliedLimit applied : earlier) {
            Usage usage = applied.usage();
            if (applied.rule().equals(limit)
                    && usage.caller().equals(caller)
                    && (usage.charged() || usage.exceeded())) {
                owed -= usage.cost();
            }
        }
        if (owed > 0) {
            add(
                    use,
                    limit,
                    Claim.of(limit.policy(), limit.limit(), caller, owed).waitingAtMost(use.maxWait()));
            maxWait = use.maxWait().compareTo(maxWait) > 0 ? use.maxWait() : maxWait;
        }
    }

    private boolean refusesAlready(LimitRule limit, OverrideEntry ban) {
        Policy policy = limit.policy();
        return IntStream.range(0, rules.size())
                .anyMatch(i -> rules.get(i).policy().name().equals(policy.name())
                        && rules.get(i).limit().shadow() == limit.limit().shadow()
                        && overrides
                                .banOf(policy, claims.get(i).caller(), false)
                                .filter(ban::equals)
                                .isPresent());
    }

    private void add(PolicyUse use, LimitRule limit, Claim claim) {
        claims.add(claim);
        rules.add(limit);
        units.add(use.unit(limit));
    }

    private static boolean hasAddress(Caller caller) {
        for (Caller part : caller.parts()) {
            if (part.kind().equals(Source.Type.IP.kind())) {
                return true;
            }
        }
        return false;
    }

    /** For a key that the request need not have in a readable form. */
    private static List<Caller> callersOrNone(Supplier<List<Caller>> callers) {
        try {
            return callers.get();
        } catch (InvalidRequestException e) {
            return List.of();
        }
    }
}
