package dev.ratelimit;

import dev.ratelimit.store.Action;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Where one caller stands with one limit, after a decision. Immutable. While Redis is away the state is not
 * {@linkplain #known() known}, and the figures that depend on it are empty, never made up.
 */
public final class Usage {

    private static final AtomicIntegerFieldUpdater<Usage> REFUNDS =
            AtomicIntegerFieldUpdater.newUpdater(Usage.class, "refunds");

    final Claim claim;
    final CompiledLimit.Tier tier;
    final @Nullable Reading reading;
    private final @Nullable String plan;
    private final boolean charged;

    @SuppressWarnings("UnusedVariable") // Read and written through REFUNDS.
    private volatile int refunds;

    Usage(Claim claim, @Nullable String plan, CompiledLimit.Tier tier, @Nullable Reading reading, boolean charged) {
        this.claim = claim;
        this.plan = plan;
        this.tier = tier;
        this.reading = reading;
        this.charged = charged;
    }

    /** The limit's policy. */
    public Policy policy() {
        return claim.policy;
    }

    /** The limit. */
    public Limit limit() {
        return claim.compiled.limit();
    }

    /** Who was counted. */
    public Caller caller() {
        return claim.caller;
    }

    /** The plan that applied; empty if the policy has none. */
    public Optional<String> plan() {
        return Optional.ofNullable(plan);
    }

    /** This caller's rate; empty if unlimited. */
    public Optional<Rate> rate() {
        Numbers numbers = tier.numbers();
        return numbers == null ? Optional.empty() : Optional.of(numbers.rate());
    }

    /** This caller's burst or count; empty if unlimited. */
    public OptionalLong size() {
        Numbers numbers = tier.numbers();
        return numbers == null ? OptionalLong.empty() : OptionalLong.of(numbers.size());
    }

    /** Tells whether the figures come from the store. False while Redis is away. */
    public boolean known() {
        return reading == null || reading.source() == Reading.Source.STORE;
    }

    /** The requests now counted, which can exceed a size that was lowered; empty if unlimited or not known. */
    public OptionalLong used() {
        Meter meter = tier.meter();
        if (tier.numbers() == null || !known()) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(meter == null || reading == null ? 0 : meter.requests(reading.level()));
    }

    /** The requests possible right now; empty if unlimited or not known. */
    public OptionalLong remaining() {
        OptionalLong used = used();
        return used.isEmpty() ? used : OptionalLong.of(Math.max(0, size().orElseThrow() - used.getAsLong()));
    }

    /**
     * When a bucket is whole again, a fixed window or a quota's period ends, or the oldest request leaves a sliding
     * window. Empty if unlimited, of size 0, or not known.
     */
    public Optional<Instant> resetAt() {
        return reading == null || !known() ? Optional.empty() : Optional.of(Instant.ofEpochMilli(reading.resetAt()));
    }

    /** The time until {@link #resetAt()}, by the store's clock. */
    public Optional<Duration> resetAfter() {
        return reading == null || !known()
                ? Optional.empty()
                : Optional.of(Duration.ofMillis(reading.resetAt() - reading.time()));
    }

    /** Tells whether the limit had no room for the cost. A shadow limit says so too, though it refuses nothing. */
    public boolean exceeded() {
        boolean full = reading != null && !reading.fits() && reading.source() != Reading.Source.NONE;
        return claim.action.charges() && (full || neverFits(claim, tier));
    }

    /** Tells whether this limit refused the request. */
    public boolean refused() {
        return claim.action == Action.ENFORCE && exceeded();
    }

    /** Tells whether the decision spent from this limit. */
    public boolean charged() {
        return charged;
    }

    /** The wait until the cost fits. Empty if it fits now, or is larger than the limit, so that no wait can help. */
    public Optional<Duration> retryAfter() {
        return !exceeded() || neverFits(claim, tier) || reading == null
                ? Optional.empty()
                : Optional.of(Duration.ofMillis(reading.fitsAt() - reading.time()));
    }

    @Override
    public String toString() {
        String state = !known()
                ? "unknown"
                : size().isEmpty() ? "unlimited" : used().orElseThrow() + " of " + size().orElseThrow();
        return policy().name() + "." + limit().name() + ": " + state;
    }

    static boolean neverFits(Claim claim, CompiledLimit.Tier tier) {
        Numbers numbers = tier.numbers();
        return numbers != null && claim.cost > numbers.size();
    }

    boolean unavailable() {
        return claim.action == Action.ENFORCE && reading != null && reading.source() == Reading.Source.NONE;
    }

    /** The operation that gives the charge back, the first time that it is asked for. */
    @Nullable
    Operation takeRefund() {
        Meter meter = tier.meter();
        return charged && meter != null && reading != null && REFUNDS.compareAndSet(this, 0, 1)
                ? new Operation(Action.REFUND, meter, claim.caller.digest(), claim.cost, reading)
                : null;
    }
}
