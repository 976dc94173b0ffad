package dev.ratelimit.spring.policy;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimitExceededException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gathers the claims of one decision, from any number of policies. */
public final class ClaimList {

    private final List<AppliedLimit> earlier;
    private final List<Claim> claims = new ArrayList<>(2);
    private final List<LimitRule> rules = new ArrayList<>(2);
    private final List<Unit> units = new ArrayList<>(2);
    private Duration maxWait = Duration.ZERO;
    private @Nullable InvalidRequestException invalid;

    /** Starts a decision for a request that has met the earlier limits already, and does not pay them twice. */
    public ClaimList(List<AppliedLimit> earlier) {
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

    public List<AppliedLimit> applied(Decision decision) {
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
                rules.get(decision.usages().indexOf(refusedBy)).response().refusal(decision, refusedBy));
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

    private void add(PolicyUse use, LimitRule limit, Claim claim) {
        claims.add(claim);
        rules.add(limit);
        units.add(use.unit(limit));
    }
}
