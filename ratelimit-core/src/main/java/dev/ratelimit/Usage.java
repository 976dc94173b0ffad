package dev.ratelimit;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Reading;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Where one caller stands with one limit, after a decision. Amounts are in the limit's {@linkplain Limit#unit() unit}.
 * Immutable. While Redis is away the state is not {@linkplain #known() known}, and the figures that depend on it are
 * empty, never made up.
 */
public final class Usage {

    /** Nobody knows when a slot will be free. */
    private static final long SLOT_WAIT_MILLIS = 1_000;

    final Claim claim;
    final @Nullable Reading reading;

    /** What a permit may still change; null if nothing. */
    final @Nullable Charge charge;

    private final long time;
    private final boolean charged;
    private final long pausedMillis;

    /** With a charge that a permit may change. */
    Usage(Claim claim, Reading reading, Charge charge) {
        this(claim, reading, reading.time(), true, charge, 0);
    }

    Usage(
            Claim claim,
            @Nullable Reading reading,
            long time,
            boolean charged,
            @Nullable Charge charge,
            long pausedMillis) {
        this.claim = claim;
        this.reading = reading;
        this.time = time;
        this.charged = charged;
        this.charge = charge;
        this.pausedMillis = pausedMillis;
    }

    /** The limit's policy. */
    public Policy policy() {
        return claim.policy;
    }

    /** The limit. */
    public Limit limit() {
        return claim.compiled.limit;
    }

    /** Who was counted. */
    public Caller caller() {
        return claim.counted;
    }

    /** The plan that applied; empty if the policy has none. */
    public Optional<String> plan() {
        return Optional.ofNullable(claim.plan);
    }

    /** When the figures were taken, on the store's clock. */
    public Instant decidedAt() {
        return Instant.ofEpochMilli(time);
    }

    /** What the claim asked for. */
    public long cost() {
        return claim.cost;
    }

    /** This caller's rate; empty if unlimited, and for a concurrency limit. */
    public Optional<Rate> rate() {
        return Optional.ofNullable(claim.compiled.allowance.rate);
    }

    /** This caller's burst, count or slots, without any overage; empty if unlimited. */
    public OptionalLong size() {
        Allowance allowance = claim.compiled.allowance;
        return allowance.isUnlimited() ? OptionalLong.empty() : OptionalLong.of(allowance.size());
    }

    /**
     * Tells whether the figures come from the store. They do not while Redis is away. A decision that a ban refuses does
     * not ask the store, so its other policies' figures are not known either.
     */
    public boolean known() {
        return reading == null ? claim.compiled.meter == null || banned() : reading.source() == Reading.Source.STORE;
    }

    /**
     * What is now counted. Overage, debt or a lowered size can put it above the size. Empty if unlimited, not known, or
     * refused by a ban.
     */
    public OptionalLong used() {
        Meter meter = claim.compiled.meter;
        if (claim.compiled.allowance.isUnlimited() || !known() || banned()) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(meter == null || reading == null ? 0 : meter.requests(reading.level()));
    }

    /** What is left of the size right now; empty if unlimited or not known. */
    public OptionalLong remaining() {
        if (banned() && size().isPresent()) {
            return OptionalLong.of(0);
        }
        OptionalLong used = used();
        return used.isEmpty() ? used : OptionalLong.of(Math.max(0, size().orElseThrow() - used.getAsLong()));
    }

    /** What is used past a quota; empty unless this caller is allowed overage, or if not known. */
    public OptionalLong overage() {
        Meter meter = claim.compiled.meter;
        return meter == null || meter.overage() == 0 || used().isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(Math.max(0, used().orElseThrow() - size().orElseThrow()));
    }

    /**
     * When a bucket is whole again, a fixed window or a quota's period ends, or the oldest request leaves a sliding
     * window. After a ban's refusal, when the ban ends. Empty if unlimited, of size 0, or not known, and for a concurrency
     * limit.
     */
    public Optional<Instant> resetAt() {
        if (banned()) {
            return retryAfter().map(decidedAt()::plus);
        }
        return reading == null || !known() || countsSlots()
                ? Optional.empty()
                : Optional.of(Instant.ofEpochMilli(reading.resetAt()));
    }

    /** The time until {@link #resetAt()}, by the store's clock. */
    public Optional<Duration> resetAfter() {
        if (banned()) {
            return retryAfter();
        }
        return reading == null || !known() || countsSlots()
                ? Optional.empty()
                : Optional.of(Duration.ofMillis(reading.resetAt() - reading.time()));
    }

    /**
     * Tells whether the limit had no room for the cost, or the caller is paused or banned. A shadow limit says so too,
     * though it refuses nothing.
     */
    public boolean exceeded() {
        return claim.action.charges() && (full() || pausedMillis > 0 || claim.neverFits() || banned());
    }

    /** Tells whether this limit refused the request. */
    public boolean refused() {
        return claim.action == Action.ENFORCE && exceeded();
    }

    /** Tells whether the decision spent from this limit. */
    public boolean charged() {
        return charged;
    }

    /**
     * The wait until the cost fits, which is one second for a slot. Empty if it fits now, or is larger than the limit,
     * so that no wait can help. For a ban it is the time that is left, and empty if the ban has no end.
     */
    public Optional<Duration> retryAfter() {
        if (banned()) {
            return ban().flatMap(OverrideEntry::until)
                    .map(end -> Duration.ofMillis(Math.max(1, end.toEpochMilli() - time)));
        }
        if (!exceeded() || claim.neverFits()) {
            return Optional.empty();
        }
        long wait = reading == null || !full() ? 0 : countsSlots() ? SLOT_WAIT_MILLIS : reading.waitMillis();
        return Optional.of(Duration.ofMillis(Math.max(wait, pausedMillis)));
    }

    /** Tells whether the caller's numbers come from an {@linkplain Overrides override}. */
    public boolean overridden() {
        return claim.overridden != null && claim.overridden.numbers();
    }

    /** The part of the size that top-ups have added. */
    public long extra() {
        return claim.overridden == null ? 0 : claim.overridden.extra();
    }

    /** The caller's ban on this policy, also for a claim that only reads. */
    public Optional<OverrideEntry> ban() {
        return Optional.ofNullable(claim.overridden == null ? null : claim.overridden.ban());
    }

    @Override
    public String toString() {
        String state = banned()
                ? "banned"
                : !known()
                        ? "unknown"
                        : size().isEmpty() ? "unlimited" : used().orElseThrow() + " of " + size().orElseThrow();
        return policy().name() + "." + limit().name() + ": " + state;
    }

    boolean banned() {
        return claim.ban() != null;
    }

    boolean unavailable() {
        return claim.action == Action.ENFORCE && reading != null && reading.source() == Reading.Source.NONE;
    }

    private boolean full() {
        return reading != null && !reading.fits() && reading.source() != Reading.Source.NONE;
    }

    private boolean countsSlots() {
        return limit().algorithm() == Algorithm.CONCURRENCY;
    }
}
