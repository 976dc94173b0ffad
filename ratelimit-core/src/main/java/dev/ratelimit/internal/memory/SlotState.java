package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.HashMap;
import java.util.Map;

/**
 * The slots that this process holds. It cannot die without its store, so they have no lease, and a test's clock may
 * jump. Only a mirrored slot ends by itself, since a late reply can tell of one that has been released.
 */
final class SlotState extends UsageState {

    private static final int FIXED_BYTES = 192;
    private static final int SLOT_BYTES = 88;
    private static final long NEVER = Long.MAX_VALUE / 2;

    private final Map<Long, Long> endByHolder = new HashMap<>();

    /** No slot ends before this. */
    private long firstEnd = NEVER;

    @Override
    void open(Meter meter, long now) {
        if (firstEnd <= now) {
            endByHolder.values().removeIf(end -> end <= now);
            firstEnd = endByHolder.values().stream().min(Long::compare).orElse(NEVER);
            expiry = endByHolder.isEmpty() ? 0 : expiry;
        }
    }

    @Override
    Reading read(Meter meter, long now, long amount) {
        int held = endByHolder.size();
        return new Reading(held, now, held + amount > meter.size() ? now + 1 : Reading.FITS, now);
    }

    @Override
    Reading charge(Operation operation, Reading before) {
        hold(operation, NEVER);
        return new Reading(endByHolder.size(), before.time(), Reading.FITS, before.time());
    }

    @Override
    void refund(Operation operation, long now) {
        endByHolder.remove(operation.holder());
        expiry = endByHolder.isEmpty() ? 0 : expiry;
    }

    @Override
    void keep(Meter meter, Reading reading) {}

    /** Follows only this instance's own slots, so that in an outage each instance has the whole limit. */
    @Override
    void mirror(Operation operation, Reading reading, boolean charged) {
        open(operation.meter(), reading.time());
        if (charged || operation.action() == Action.FORCE) {
            hold(operation, reading.time() + operation.meter().period());
        } else if (operation.action() == Action.REFUND) {
            refund(operation, reading.time());
        }
    }

    @Override
    double used(long now) {
        return endByHolder.size();
    }

    @Override
    float spent(long now) {
        return KEEP;
    }

    @Override
    int bytes() {
        return FIXED_BYTES + SLOT_BYTES * endByHolder.size();
    }

    private void hold(Operation operation, long end) {
        endByHolder.put(operation.holder(), end);
        firstEnd = Math.min(firstEnd, end);
        expiry = Math.max(expiry, end);
    }
}
