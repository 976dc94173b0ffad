package dev.ratelimit;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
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

    /** The unit of a limit that names none. */
    public static final String REQUESTS = "requests";

    private static final Duration DEFAULT_LEASE = Duration.ofSeconds(30);
    private static final Set<ChronoUnit> CALENDAR_UNITS =
            Set.of(ChronoUnit.HOURS, ChronoUnit.DAYS, ChronoUnit.WEEKS, ChronoUnit.MONTHS);

    private final String name;
    private final Algorithm algorithm;
    private final Allowance allowance;
    private final ZoneId zone;
    private final Map<String, Allowance> plans;
    private final List<Integer> thresholds;
    private final String unit;
    private final Duration lease;
    private final boolean shadow;
    private final boolean global;
    private final boolean refundable;
    private final boolean awaitsRefunds;

    private Limit(Builder builder) {
        name = builder.name;
        allowance = builder.allowance;
        algorithm = builder.algorithm != null ? builder.algorithm : impliedAlgorithm(allowance);
        zone = requireNonNullElse(builder.zone, ZoneOffset.UTC);
        plans = Collections.unmodifiableMap(new LinkedHashMap<>(builder.plans));
        thresholds = List.copyOf(builder.thresholds);
        unit = builder.unit;
        lease = requireNonNullElse(builder.lease, DEFAULT_LEASE);
        shadow = builder.shadow;
        global = builder.global;
        refundable = builder.refundable || builder.awaitsRefunds;
        awaitsRefunds = builder.awaitsRefunds && algorithm != Algorithm.CONCURRENCY && !shadow;

        if (algorithm != Algorithm.QUOTA && (builder.zone != null || !thresholds.isEmpty())) {
            throw new IllegalArgumentException(
                    "only a quota has a time zone or thresholds. Set the algorithm to quota, or remove them");
        }
        if (algorithm != Algorithm.CONCURRENCY && builder.lease != null) {
            throw new IllegalArgumentException("only a concurrency limit has a lease. Remove it");
        }
        if (algorithm == Algorithm.CONCURRENCY && !unit.equals(REQUESTS)) {
            throw new IllegalArgumentException(
                    "a concurrency limit counts requests, not " + unit + ". Remove the unit");
        }
        resolve(allowance);
        if (allowance.rate != null) {
            checkPeriod(allowance.rate);
        }
        plans.forEach((plan, numbers) -> {
            try {
                resolve(numbers);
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
        return new Builder(Names.check("limit", name), Allowance.of(Rate.parse(rate)));
    }

    /**
     * Starts a limit on the requests that are under way at once, across all instances. Each holds one slot, whatever its
     * cost, until its {@link Permit} is settled.
     *
     * @throws IllegalArgumentException if the name is not usable, or the slots are {@linkplain Allowance#concurrent out
     *     of range}
     */
    public static Builder concurrent(String name, long slots) {
        return new Builder(Names.check("limit", name), Allowance.concurrent(slots));
    }

    /** The name, in lower case. */
    public String name() {
        return name;
    }

    /** The algorithm, as stated or implied. */
    public Algorithm algorithm() {
        return algorithm;
    }

    /**
     * The rate, where no plan has another.
     *
     * @throws IllegalStateException for a concurrency limit, which has only an {@link #allowance()}
     */
    public Rate rate() {
        if (allowance.rate == null) {
            throw new IllegalStateException("The limit '" + name + "' has no rate: it allows " + allowance);
        }
        return allowance.rate;
    }

    /** The burst, the count or the slots, where no plan has others. */
    public long size() {
        return resolve(allowance).size();
    }

    /** The numbers, where no plan has others. */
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

    /** What the limit counts, in lower case. */
    public String unit() {
        return unit;
    }

    /** How long a slot outlives an instance that dies while holding it. */
    public Duration lease() {
        return lease;
    }

    /** Tells whether all callers count together, as {@link Caller#EVERYONE}. */
    public boolean global() {
        return global;
    }

    /** Tells whether a request {@linkplain Builder#awaitsRefunds waits} for charges that may still be given back. */
    public boolean awaitsRefunds() {
        return awaitsRefunds;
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

    /** Checks other numbers against this limit, and fills in the burst and the overage that they inherit. */
    Allowance resolve(Allowance other) {
        if (other.isUnlimited()) {
            return other;
        }
        if (other.rate == null && other.burst != null) {
            return resolve(other.over(allowance));
        }
        Rate otherRate = other.rate;
        if ((algorithm == Algorithm.CONCURRENCY) != (otherRate == null)) {
            throw new IllegalArgumentException(
                    otherRate == null
                            ? "only a concurrency limit takes a number of concurrent requests. Write a rate, or remove the algorithm"
                            : "a concurrency limit takes a number of concurrent requests, not the rate '" + otherRate
                                    + "'");
        }
        if (other.overage != null && algorithm != Algorithm.QUOTA) {
            throw new IllegalArgumentException(
                    "only a quota has overage. Remove the overage, or set the algorithm to quota");
        }
        if (otherRate == null) {
            return other;
        }
        if (algorithm.isBucket()) {
            long burst = requireNonNullElse(other.burst, requireNonNullElse(allowance.burst, otherRate.count()));
            Refill.of(otherRate).check(burst);
            return other.withBurst(otherRate.count() == 0 ? 0 : burst);
        }
        if (other.burst != null) {
            throw new IllegalArgumentException(
                    "only a bucket has a burst. Remove the burst, or set the algorithm to token-bucket");
        }
        if (otherRate.count() == 0) {
            // It closes the limit, so it inherits no overage.
            return other;
        }
        Rate rate = rate();
        if (otherRate.unit() != rate.unit() || otherRate.length() != rate.length()) {
            throw new IllegalArgumentException(
                    "the limit counts per %s, so '%s' cannot replace its numbers. Write the count per %s"
                            .formatted(rate.periodName(), otherRate, rate.periodName()));
        }
        return other.overage == null && allowance.overage != null ? other.withOverage(allowance.overage) : other;
    }

    /** Tells whether a permit may change the charge, by a refund, a final cost or a release. */
    boolean settles() {
        return refundable || algorithm == Algorithm.CONCURRENCY || hasFinalCost();
    }

    /** Tells whether the charge is normally a reservation. */
    boolean hasFinalCost() {
        return !unit.equals(REQUESTS);
    }

    private void checkPeriod(Rate rate) {
        if (algorithm == Algorithm.QUOTA) {
            if (rate.length() != 1 || !CALENDAR_UNITS.contains(rate.unit())) {
                throw new IllegalArgumentException("a quota is per hour, day, week or month, not per "
                        + rate.periodName() + ". For another length, use a fixed window");
            }
        } else if (rate.period().isEmpty()) {
            throw new IllegalArgumentException(
                    "months differ in length, so a window cannot last one. Write 30d, or use a quota");
        }
    }

    private static Algorithm impliedAlgorithm(Allowance allowance) {
        if (allowance.rate == null) {
            return Algorithm.CONCURRENCY;
        }
        if (allowance.burst != null) {
            return Algorithm.TOKEN_BUCKET;
        }
        return allowance.rate.period().isEmpty() ? Algorithm.QUOTA : Algorithm.SLIDING_WINDOW;
    }

    /** Collects a limit's settings. Not thread-safe. */
    public static final class Builder {

        private final String name;
        private final Map<String, Allowance> plans = new LinkedHashMap<>();
        private final Set<Integer> thresholds = new TreeSet<>();
        private Allowance allowance;
        private @Nullable Algorithm algorithm;
        private @Nullable ZoneId zone;
        private @Nullable Duration lease;
        private String unit = REQUESTS;
        private boolean shadow;
        private boolean global;
        private boolean refundable;
        private boolean awaitsRefunds;

        private Builder(String name, Allowance allowance) {
            this.name = name;
            this.allowance = allowance;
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

        /** Lets requests pass a quota by this much, or by {@link Allowance#ANY_OVERAGE}. Plans inherit it. */
        public Builder overage(long most) {
            allowance = allowance.withOverage(most);
            return this;
        }

        /**
         * What the limit counts, by default {@link #REQUESTS}. In any other unit a cost is a reservation, which the
         * {@linkplain Permit#report final cost} replaces.
         */
        public Builder unit(String unit) {
            this.unit = Names.check("unit", unit);
            return this;
        }

        /**
         * How long a slot outlives an instance that dies while holding it: from 1 s to an hour, and by default 30 s. A
         * living instance renews its slots for as long as they are in use.
         */
        public Builder lease(Duration lease) {
            if (lease.compareTo(Duration.ofSeconds(1)) < 0 || lease.compareTo(Duration.ofHours(1)) > 0) {
                throw new IllegalArgumentException("a lease is from 1s to 1h, not " + lease.toMillis()
                        + "ms. Write it with its unit, such as 30s");
            }
            this.lease = lease;
            return this;
        }

        /** Counts all callers together, as {@link Caller#EVERYONE}. */
        public Builder global(boolean global) {
            this.global = global;
            return this;
        }

        /** The time zone of a quota's calendar, for callers with no billing anchor. By default UTC. */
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
         * For a limit whose charges are normally given back, such as one on failed sign-ins. A request that is refused
         * only because of permits that are not settled yet, on any instance, waits up to 10 s for their outcome, however
         * it was asked. Makes the limit refundable.
         */
        public Builder awaitsRefunds(boolean awaitsRefunds) {
            this.awaitsRefunds = awaitsRefunds;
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
