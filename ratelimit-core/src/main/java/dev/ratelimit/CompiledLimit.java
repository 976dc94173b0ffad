package dev.ratelimit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Periods;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One limit of one policy with one set of numbers, ready for a store. Those for the limit's own numbers and for its
 * plans are made with the policy; those for a caller's own numbers or billing anchor, with each claim.
 */
final class CompiledLimit {

    /** How long a charge counts as not yet settled, and so how long a request may wait for refunds. */
    static final long PENDING_MILLIS = 10_000;

    /** The event of overage. A threshold's is its percentage. */
    static final String OVERAGE = "overage";

    /** What all of a limit's numbers share. */
    private record Shared(
            Meter anyMeter, @Nullable Meter pending, Map<String, Digest> marks, Map<String, CompiledLimit> plans) {}

    final Limit limit;

    /** With all that it inherits from the limit. */
    final Allowance allowance;

    /** As the limit, a plan or a caller gives them. */
    final Allowance stated;

    /** Null if there is nothing to count: the numbers are unlimited, or admit nothing. */
    final @Nullable Meter meter;

    private final Shared shared;

    private CompiledLimit(Limit limit, Shared shared, Allowance stated, Allowance allowance, @Nullable Meter meter) {
        this.limit = limit;
        this.shared = shared;
        this.stated = stated;
        this.allowance = allowance;
        this.meter = meter;
    }

    static CompiledLimit of(String policy, Limit limit, OnOutage onOutage) {
        Algorithm kind = limit.algorithm();
        Digest identity = Digest.of(policy, limit.name(), kind.isBucket() ? "BUCKET" : kind.name());
        // Logs and slots are large and short-lived, so they are not kept beside a month's count.
        boolean apart = kind == Algorithm.SLIDING_WINDOW || kind == Algorithm.CONCURRENCY;
        Periods calendar = kind == Algorithm.QUOTA ? new Periods(limit.rate().unit(), limit.zone()) : null;
        Meter anyMeter = new Meter(
                kind, apart ? identity : Digest.of(policy), identity, 1, 1, 1, calendar, limit.settles(), onOutage);
        Meter pending = limit.awaitsRefunds() ? pending(policy, limit, onOutage) : null;
        Shared shared = new Shared(anyMeter, pending, new HashMap<>(), new HashMap<>());
        if (kind == Algorithm.QUOTA) {
            Stream.concat(limit.thresholds().stream().map(String::valueOf), Stream.of(OVERAGE))
                    .forEach(event ->
                            shared.marks.put(event, Digest.of(policy, limit.name() + "@" + event, kind.name())));
        }

        CompiledLimit standard = new CompiledLimit(limit, shared, Allowance.UNLIMITED, Allowance.UNLIMITED, null)
                .with(limit.allowance());
        limit.plans().forEach((plan, allowance) -> shared.plans.put(plan, standard.with(allowance)));
        return standard;
    }

    CompiledLimit forPlan(@Nullable String plan) {
        return plan == null ? this : shared.plans.getOrDefault(plan, this);
    }

    /** Throws IllegalArgumentException if the numbers do not fit the limit. */
    CompiledLimit with(Allowance other) {
        Allowance numbers = limit.resolve(other);
        long size = numbers.size();
        long overage = Math.min(requireNonNullElse(numbers.overage, 0L), Meter.MAX_USED - size);
        Meter counted;
        if (size + overage == 0) {
            counted = null;
        } else if (numbers.rate == null) {
            counted = anyMeter().withNumbers(size, 0, 0, limit.lease().toMillis());
        } else if (limit.algorithm().isBucket()) {
            Refill refill = Refill.of(numbers.rate);
            counted = anyMeter().withNumbers(size, 0, refill.amount(), refill.millis());
        } else {
            counted = anyMeter()
                    .withNumbers(size + overage, overage, 0, limit.rate().periodMillis());
        }
        return new CompiledLimit(limit, shared, other, numbers, counted);
    }

    /** A quota that is not unlimited, with a larger count and the same overage. */
    CompiledLimit plus(long extra) {
        Rate rate = new Rate(
                Math.min(allowance.size() + extra, Rate.MAX_COUNT),
                1,
                limit.rate().unit());
        return with(Allowance.of(rate).withOverage(requireNonNullElse(allowance.overage, 0L)));
    }

    /** A quota's periods, for a caller with this billing anchor or with none. */
    Periods periods(@Nullable ZonedDateTime anchor) {
        return anchor == null
                ? requireNonNull(anyMeter().calendar())
                : Periods.anchored(limit.rate().unit(), anchor);
    }

    CompiledLimit anchoredAt(@Nullable ZonedDateTime anchor) {
        if (anchor == null || meter == null || meter.calendar() == null) {
            return this;
        }
        return new CompiledLimit(limit, shared, stated, allowance, meter.withCalendar(periods(anchor)));
    }

    /** A meter that names the usage whatever the numbers are, which is all that a reset needs. */
    Meter anyMeter() {
        return shared.anyMeter;
    }

    /** If the limit awaits refunds, a window that never fills, and that holds the charges until they are settled. */
    @Nullable
    Meter pending() {
        return shared.pending;
    }

    /**
     * A quota of one that ends with the usage. Whichever instance is admitted to it reports the event. It reaches back
     * two periods, so that it still counts after a change of anchor has moved the end.
     */
    Meter mark(String event, long periodEnd) {
        long length = 2 * requireNonNull(meter).period();
        return new Meter(
                Algorithm.QUOTA,
                meter.group(),
                markIdentity(event),
                1,
                0,
                length,
                Periods.endingAt(periodEnd, length),
                true,
                OnOutage.UNAVAILABLE);
    }

    Digest markIdentity(String event) {
        return requireNonNull(shared.marks.get(event));
    }

    private static Meter pending(String policy, Limit limit, OnOutage onOutage) {
        Digest identity = Digest.of(policy, limit.name() + "@pending", Algorithm.SLIDING_WINDOW.name());
        return new Meter(
                Algorithm.SLIDING_WINDOW, identity, identity, Meter.MAX_USED, 0, PENDING_MILLIS, null, true, onOutage);
    }
}
