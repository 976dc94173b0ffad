package dev.ratelimit;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A limit's numbers, or those that a plan or an account has in their place. Immutable. */
public final class Allowance {

    /** No limit. Nothing is counted. */
    public static final Allowance UNLIMITED = new Allowance(null, null, null, null);

    /** An {@linkplain #withOverage overage} with no end. */
    public static final long ANY_OVERAGE = Long.MAX_VALUE;

    private static final long MAX_SLOTS = 100_000;

    final @Nullable Rate rate;
    final @Nullable Long burst;
    final @Nullable Long overage;
    private final @Nullable Long slots;

    private Allowance(@Nullable Rate rate, @Nullable Long burst, @Nullable Long overage, @Nullable Long slots) {
        this.rate = rate;
        this.burst = burst;
        this.overage = overage;
        this.slots = slots;
    }

    /**
     * Reads a {@linkplain Rate#parse rate}, or the word {@code unlimited}.
     *
     * @throws IllegalArgumentException if the text is neither
     */
    public static Allowance of(String rate) {
        return rate.strip().equalsIgnoreCase("unlimited") ? UNLIMITED : of(Rate.parse(rate));
    }

    /** Another rate. It keeps the limit's burst or overage, if the limit states one. */
    public static Allowance of(Rate rate) {
        return new Allowance(rate, null, null, null);
    }

    /**
     * Another burst for a bucket, which keeps its rate.
     *
     * @throws IllegalArgumentException if the burst is out of range
     */
    public static Allowance burst(long burst) {
        return new Allowance(null, checkBurst(burst), null, null);
    }

    /**
     * The slots of a {@linkplain Limit#concurrent concurrency limit}.
     *
     * @throws IllegalArgumentException unless they are from 0 to 100,000
     */
    public static Allowance concurrent(long slots) {
        if (slots < 0 || slots > MAX_SLOTS) {
            throw new IllegalArgumentException(
                    "the number of concurrent requests must be from 0 to 100,000, not " + slots);
        }
        return new Allowance(null, null, null, slots);
    }

    /**
     * These numbers with another burst, for a bucket.
     *
     * @throws IllegalArgumentException if the burst is out of range, or these numbers have no rate
     */
    public Allowance withBurst(long burst) {
        if (rate == null) {
            throw new IllegalArgumentException("'" + this + "' cannot have a burst");
        }
        return new Allowance(rate, checkBurst(burst), overage, null);
    }

    /**
     * These numbers for a quota that requests may pass.
     *
     * @param most how much more they may use, or {@link #ANY_OVERAGE}; 0 for none
     * @throws IllegalArgumentException if that is out of range, or these numbers have no rate
     */
    public Allowance withOverage(long most) {
        if (rate == null) {
            throw new IllegalArgumentException("'" + this + "' cannot have overage");
        }
        if (most != ANY_OVERAGE && (most < 0 || most > Rate.MAX_COUNT)) {
            throw new IllegalArgumentException("the overage must be from 0 to 1,000,000,000,000, not " + most);
        }
        return new Allowance(rate, burst, most, null);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Allowance that
                && Objects.equals(rate, that.rate)
                && Objects.equals(burst, that.burst)
                && Objects.equals(overage, that.overage)
                && Objects.equals(slots, that.slots);
    }

    @Override
    public int hashCode() {
        return Objects.hash(rate, burst, overage, slots);
    }

    @Override
    public String toString() {
        if (rate == null) {
            return burst != null ? "burst " + burst : slots == null ? "unlimited" : slots + " at once";
        }
        String more = overage == null || overage == 0
                ? ""
                : overage == ANY_OVERAGE ? ", then overage" : ", then " + overage + " of overage";
        return rate + (burst == null ? "" : ", burst " + burst) + more;
    }

    boolean isUnlimited() {
        return rate == null && slots == null && burst == null;
    }

    /** These numbers, with the rate, the burst and the overage of others where they state none. */
    Allowance over(Allowance base) {
        if (rate == null) {
            if (burst != null && base.isUnlimited()) {
                return base;
            }
            return burst == null || base.rate == null ? this : base.withBurst(burst);
        }
        return rate.count() == 0
                ? this
                : new Allowance(
                        rate, burst != null ? burst : base.burst, overage != null ? overage : base.overage, null);
    }

    /** The stored form. */
    void writeTo(DataOutput output) throws IOException {
        output.writeUTF(rate == null ? "" : rate.toString());
        for (Long number : Arrays.asList(burst, overage, slots)) {
            output.writeLong(number == null ? -1 : number);
        }
    }

    static Allowance readFrom(DataInput input) throws IOException {
        String rate = input.readUTF();
        long burst = input.readLong();
        long overage = input.readLong();
        long slots = input.readLong();
        if (rate.isEmpty()) {
            return slots >= 0 ? concurrent(slots) : burst >= 0 ? burst(burst) : UNLIMITED;
        }
        Allowance numbers = burst < 0 ? of(rate) : of(rate).withBurst(burst);
        return overage < 0 ? numbers : numbers.withOverage(overage);
    }

    /** The slots, the burst or the count; 0 if unlimited. */
    long size() {
        return slots != null ? slots : burst != null ? burst : rate != null ? rate.count() : 0;
    }

    private static long checkBurst(long burst) {
        if (burst < 0 || burst > Rate.MAX_COUNT) {
            throw new IllegalArgumentException("the burst must be from 0 to 1,000,000,000,000, not " + burst);
        }
        return burst;
    }
}
