package dev.ratelimit;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The numbers that a plan or an account has in place of a limit's own. Immutable. */
public final class Allowance {

    /** No limit. Nothing is counted. */
    public static final Allowance UNLIMITED = new Allowance(null, null);

    final @Nullable Rate rate;
    final @Nullable Long burst;

    private Allowance(@Nullable Rate rate, @Nullable Long burst) {
        this.rate = rate;
        this.burst = burst;
    }

    /**
     * Reads a {@linkplain Rate#parse rate}, or the word {@code unlimited}.
     *
     * @throws IllegalArgumentException if the text is neither
     */
    public static Allowance of(String rate) {
        return rate.strip().equalsIgnoreCase("unlimited") ? UNLIMITED : of(Rate.parse(rate));
    }

    /** Another rate. A bucket keeps its limit's burst, if the limit states one. */
    public static Allowance of(Rate rate) {
        return new Allowance(rate, null);
    }

    /**
     * These numbers with another burst, for a bucket.
     *
     * @throws IllegalArgumentException if the burst is out of range, or these numbers are unlimited
     */
    public Allowance withBurst(long burst) {
        if (rate == null) {
            throw new IllegalArgumentException("'unlimited' cannot have a burst");
        }
        if (burst < 0 || burst > Rate.MAX_COUNT) {
            throw new IllegalArgumentException("the burst must be from 0 to 1,000,000,000,000, not " + burst);
        }
        return new Allowance(rate, burst);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Allowance that && Objects.equals(rate, that.rate) && Objects.equals(burst, that.burst);
    }

    @Override
    public int hashCode() {
        return Objects.hash(rate, burst);
    }

    @Override
    public String toString() {
        return rate == null ? "unlimited" : burst == null ? rate.toString() : rate + ", burst " + burst;
    }
}
