package dev.ratelimit;

import static java.util.Objects.requireNonNullElse;

import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * An algorithm and its numbers. Immutable. Usage is stored under the policy's name, the limit's name and its algorithm,
 * so the numbers can change while what was used stays counted.
 */
public final class Limit {

    private static final Set<ChronoUnit> CALENDAR_UNITS =
            Set.of(ChronoUnit.HOURS, ChronoUnit.DAYS, ChronoUnit.WEEKS, ChronoUnit.MONTHS);

    private final String name;
    private final Algorithm algorithm;
    private final Rate rate;
    private final Allowance allowance;
    private final ZoneId zone;
    private final Map<String, Allowance> plans;
    private final List<Integer> thresholds;
    private final boolean shadow;
    private final boolean refundable;

    private Limit(Builder builder) {
        name = builder.name;
        rate = builder.rate;
        allowance = builder.allowance;
        algorithm = builder.algorithm != null ? builder.algorithm : impliedAlgorithm(rate, allowance);
        zone = requireNonNullElse(builder.zone, ZoneOffset.UTC);
        plans = Collections.unmodifiableMap(new LinkedHashMap<>(builder.plans));
        thresholds = List.copyOf(builder.thresholds);
        shadow = builder.shadow;
        refundable = builder.refundable;

        if (algorithm == Algorithm.QUOTA) {
            if (rate.length() != 1 || !CALENDAR_UNITS.contains(rate.unit())) {
                throw new IllegalArgumentException("a quota is per hour, day, week or month, not per "
                        + rate.periodName() + ". For another length, use a fixed window");
            }
        } else if (builder.zone != null || !thresholds.isEmpty()) {
            throw new IllegalArgumentException(
                    "only a quota has a time zone or thresholds. Set the algorithm to quota, or remove them");
        } else if (rate.period().isEmpty() && !algorithm.isBucket()) {
            throw new IllegalArgumentException(
                    "months differ in length, so a window cannot last one. Write 30d, or use a quota");
        }
        numbers(allowance);
        plans.forEach((plan, numbers) -> {
            try {
                numbers(numbers);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("plan '" + plan + "': " + e.getMessage(), e);
            }
        });
    }

    /**
     * A quota if the rate is per month, and otherwise a sliding window.
     *
     * @throws IllegalArgumentException if the name or the {@linkplain Rate#parse rate} is not usable
     */
    public static Limit of(String name, String rate) {
        return builder(name, rate).build();
    }

    /**
     * Starts a limit with more settings.
     *
     * @throws IllegalArgumentException if the name or the {@linkplain Rate#parse rate} is not usable
     */
    public static Builder builder(String name, String rate) {
        return new Builder(Names.check("limit", name), Rate.parse(rate));
    }

    /** The name, in lower case. */
    public String name() {
        return name;
    }

    /** The algorithm, as stated or implied. */
    public Algorithm algorithm() {
        return algorithm;
    }

    /** The rate, where no plan has another. */
    public Rate rate() {
        return rate;
    }

    /** The rate and any burst, where no plan has others. */
    public Allowance allowance() {
        return allowance;
    }

    /** The time zone of a quota's calendar. */
    public ZoneId zone() {
        return zone;
    }

    /** The plans that have other numbers. */
    public Map<String, Allowance> plans() {
        return plans;
    }

    /** The percentages of a quota whose passing is reported, in ascending order. */
    public List<Integer> thresholds() {
        return thresholds;
    }

    /** Tells whether the limit only counts and reports. */
    public boolean shadow() {
        return shadow;
    }

    /** Tells whether a charge can be {@linkplain RateLimiter#refund given back}. */
    public boolean refundable() {
        return refundable;
    }

    @Override
    public String toString() {
        return name + " (" + allowance + ")";
    }

    /** Checks other numbers against this limit. Returns null for unlimited. */
    @Nullable
    Numbers numbers(Allowance other) {
        Rate otherRate = other.rate;
        if (otherRate == null) {
            return null;
        }
        if (algorithm.isBucket()) {
            return Numbers.ofBucket(
                    otherRate, requireNonNullElse(other.burst, requireNonNullElse(allowance.burst, otherRate.count())));
        }
        if (other.burst != null) {
            throw new IllegalArgumentException(
                    "only a bucket has a burst. Remove the burst, or set the algorithm to token-bucket");
        }
        if (otherRate.count() != 0 && (otherRate.unit() != rate.unit() || otherRate.length() != rate.length())) {
            throw new IllegalArgumentException(
                    "the limit counts per %s, so '%s' cannot replace its numbers. Write the count per %s"
                            .formatted(rate.periodName(), otherRate, rate.periodName()));
        }
        return Numbers.ofWindow(otherRate);
    }

    private static Algorithm impliedAlgorithm(Rate rate, Allowance allowance) {
        if (allowance.burst != null) {
            return Algorithm.TOKEN_BUCKET;
        }
        return rate.period().isEmpty() ? Algorithm.QUOTA : Algorithm.SLIDING_WINDOW;
    }

    /** Collects a limit's settings. Not thread-safe. */
    public static final class Builder {

        private final String name;
        private final Rate rate;
        private final Map<String, Allowance> plans = new LinkedHashMap<>();
        private final Set<Integer> thresholds = new TreeSet<>();
        private Allowance allowance;
        private @Nullable Algorithm algorithm;
        private @Nullable ZoneId zone;
        private boolean shadow;
        private boolean refundable;

        private Builder(String name, Rate rate) {
            this.name = name;
            this.rate = rate;
            this.allowance = Allowance.of(rate);
        }

        /** By default a bucket if there is a burst, a quota if the rate is per month, and else a sliding window. */
        public Builder algorithm(Algorithm algorithm) {
            this.algorithm = algorithm;
            return this;
        }

        /** A bucket's size. By default the rate's count. */
        public Builder burst(long burst) {
            allowance = allowance.withBurst(burst);
            return this;
        }

        /** The time zone of a quota's calendar. By default UTC. */
        public Builder zone(ZoneId zone) {
            this.zone = zone;
            return this;
        }

        /** Other numbers for a plan. They cannot change a window's length or a quota's period. */
        public Builder plan(String plan, Allowance allowance) {
            plans.put(Names.check("plan", plan), allowance);
            return this;
        }

        /** Reports when a caller passes this percentage of a quota, in {@link Decision#passedThresholds()}. */
        public Builder threshold(int percent) {
            if (percent < 1 || percent > 100) {
                throw new IllegalArgumentException("a threshold is a percentage from 1 to 100, not " + percent);
            }
            thresholds.add(percent);
            return this;
        }

        /** A shadow limit counts and reports what it would refuse, and refuses nothing. */
        public Builder shadow(boolean shadow) {
            this.shadow = shadow;
            return this;
        }

        /** Allows {@link RateLimiter#refund}. Redis then hears of every refusal, as a refund may end one early. */
        public Builder refundable(boolean refundable) {
            this.refundable = refundable;
            return this;
        }

        /**
         * Builds the limit.
         *
         * @throws IllegalArgumentException if the settings contradict each other
         */
        public Limit build() {
            return new Limit(this);
        }
    }
}
