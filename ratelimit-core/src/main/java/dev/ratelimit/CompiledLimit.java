package dev.ratelimit;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Periods;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One limit of one policy, translated ahead of time into a meter for each plan. */
final class CompiledLimit {

    /**
     * The numbers that hold for one caller.
     *
     * @param numbers null if unlimited
     * @param meter null if there is nothing to count: the limit is unlimited, or admits nothing
     */
    record Tier(@Nullable Numbers numbers, @Nullable Meter meter) {
        static final Tier UNLIMITED = new Tier(null, null);
    }

    private final String policy;
    private final Limit limit;
    private final Meter template;
    private final Tier standard;
    private final Map<String, Tier> plans = new HashMap<>();
    private final Map<Integer, Meter> thresholds = new HashMap<>();

    CompiledLimit(String policy, Limit limit, OnOutage onOutage) {
        this.policy = policy;
        this.limit = limit;
        this.template = meter(limit.name(), limit.refundable(), onOutage);
        this.standard = tier(limit.allowance());
        limit.plans().forEach((plan, allowance) -> plans.put(plan, tier(allowance)));
        for (int percent : limit.thresholds()) {
            thresholds.put(percent, meter(limit.name() + "@" + percent, true, OnOutage.UNAVAILABLE));
        }
    }

    Limit limit() {
        return limit;
    }

    Tier tier(@Nullable String plan) {
        return plan == null ? standard : plans.getOrDefault(plan, standard);
    }

    Tier tier(Allowance allowance) {
        Numbers numbers = limit.numbers(allowance);
        if (numbers == null || numbers.size() == 0) {
            return new Tier(numbers, null);
        }
        return new Tier(numbers, template.withNumbers(numbers.size(), numbers.refill(), numbers.period()));
    }

    /** A meter that names the usage whatever the numbers are, which is all that a reset needs. */
    Meter anyMeter() {
        return template;
    }

    /** A quota of one per period. Whichever node is admitted to it reports the threshold. */
    Meter thresholdMeter(int percent) {
        return requireNonNull(thresholds.get(percent));
    }

    private Meter meter(String name, boolean refundable, OnOutage fallback) {
        Algorithm kind = limit.algorithm();
        Digest identity = Digest.of(policy, name, kind.isBucket() ? "BUCKET" : kind.name());
        // A log is large and short-lived, so it is not kept beside a month's count.
        Digest group = kind == Algorithm.SLIDING_WINDOW ? identity : Digest.of(policy);
        Periods calendar = kind == Algorithm.QUOTA ? new Periods(limit.rate().unit(), limit.zone()) : null;
        return new Meter(kind, group, identity, 1, 1, 1, calendar, refundable, fallback);
    }
}
