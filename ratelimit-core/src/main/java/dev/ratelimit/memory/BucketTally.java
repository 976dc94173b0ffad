package dev.ratelimit.memory;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Reading;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.BucketState;
import io.github.bucket4j.MathType;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A bucket, run by Bucket4j, which makes it the reference for the Redis script. Bucket4j's state is used without its
 * {@code Bucket}, whose every read would refill in place, at a rate that the next request may no longer have.
 */
final class BucketTally extends Tally {

    static final int BYTES = 104;

    private static final long NANOS = 1_000_000;

    private record Shape(long size, long refill, long period) {}

    private static final Cache<Shape, BucketConfiguration> CONFIGURATIONS =
            Caffeine.newBuilder().maximumSize(1_000).executor(Runnable::run).build();

    /** The numbers that {@link #state} was built for. */
    private @Nullable Meter numbers;

    private @Nullable BucketState state;

    /** When {@link #state} was last refilled. */
    private long at;

    @Override
    Reading read(Meter meter, long now, long amount) {
        if (expiry <= now) {
            return new Reading(0, now, Reading.FITS, now);
        }
        long time = Math.max(now, at);
        return reading(meter, refilled(meter, time, true), time, now, amount);
    }

    @Override
    Reading charge(Meter meter, long now, long amount) {
        long time = expiry <= now ? now : Math.max(now, at);
        BucketState bucket = expiry <= now ? withLevel(meter, 0, now) : refilled(meter, time, true);
        bucket.consume(amount);
        return keep(meter, bucket, time, now);
    }

    @Override
    void refund(Meter meter, long now, long amount, Reading receipt) {
        long time = Math.max(now, at);
        if (expiry > now && receipt.resetAt() > time) {
            // What has refilled since the charge was given back already.
            long back = Math.min(amount * meter.period(), (receipt.resetAt() - time) * meter.refill());
            long level = level(meter, refilled(meter, time, false));
            keep(meter, withLevel(meter, Math.max(0, level - back), time), time, now);
        }
    }

    @Override
    void adopt(Meter meter, double used, long time, long resetAt) {
        keep(meter, withLevel(meter, units(meter, Math.min(used, (double) meter.size())), time), time, time);
    }

    @Override
    int bytes() {
        return BYTES;
    }

    private Reading keep(Meter meter, BucketState bucket, long time, long now) {
        Reading reading = reading(meter, bucket, time, now, 0);
        if (numbers != null && state != null && sameNumbers(numbers, meter)) {
            // In place: a reference from a long-lived object to a new one is work for the garbage collector.
            state.copyStateFrom(bucket);
        } else {
            numbers = meter;
            state = bucket;
        }
        at = time;
        expiry = reading.resetAt();
        return reading;
    }

    /** A copy of the state under these numbers, refilled up to a time. */
    private BucketState refilled(Meter meter, long time, boolean clampToSize) {
        Meter old = requireNonNull(numbers);
        BucketState bucket = requireNonNull(state);
        if (sameNumbers(old, meter) && bucket.getAvailableTokens() >= 0) {
            bucket = bucket.copy();
        } else {
            double used = (double) level(old, bucket) / old.period();
            bucket = withLevel(meter, units(meter, clampToSize ? Math.min(used, (double) meter.size()) : used), at);
        }
        bucket.refillAllBandwidth(time * NANOS);
        return bucket;
    }

    private static Reading reading(Meter meter, BucketState bucket, long time, long now, long amount) {
        long level = level(meter, bucket);
        long fitsAt = amount == 0 || bucket.getAvailableTokens() >= amount
                ? Reading.FITS
                : time + refillMillis(meter, level + (amount - meter.size()) * meter.period());
        return new Reading(level, time + refillMillis(meter, level), fitsAt, now);
    }

    private static long level(Meter meter, BucketState bucket) {
        return (meter.size() - bucket.getCurrentSize(0)) * meter.period() - bucket.getRoundingError(0) / NANOS;
    }

    /** Bucket4j cannot be given part of a token, so the bucket starts early enough to have refilled that part. */
    private BucketState withLevel(Meter meter, long level, long time) {
        long whole = meter.requests(level);
        long headStart = refillMillis(meter, (whole * meter.period() - level) * NANOS);
        BucketState bucket = BucketState.createInitialState(
                configuration(meter), MathType.INTEGER_64_BITS, time * NANOS - headStart);
        bucket.consume(whole);
        bucket.refillAllBandwidth(time * NANOS);
        return bucket;
    }

    private BucketConfiguration configuration(Meter meter) {
        if (numbers != null && state != null && sameNumbers(numbers, meter)) {
            return state.getConfiguration();
        }
        return CONFIGURATIONS.get(
                new Shape(meter.size(), meter.refill(), meter.period()),
                shape -> BucketConfiguration.builder()
                        .addLimit(limit -> limit.capacity(shape.size())
                                .refillGreedy(shape.refill(), Duration.ofMillis(shape.period())))
                        .build());
    }

    private static boolean sameNumbers(Meter one, Meter other) {
        return one.size() == other.size() && one.refill() == other.refill() && one.period() == other.period();
    }

    private static long units(Meter meter, double requests) {
        return (long) Math.rint(requests * meter.period());
    }

    private static long refillMillis(Meter meter, long level) {
        return (level + meter.refill() - 1) / meter.refill();
    }
}
