package dev.ratelimit.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.Arrays;

/**
 * A sliding window: a log of times and counts. It is exact until it has {@value #EXACT_ENTRIES} entries. It is then busy
 * for as long as it counts that much, and requests share entries. An entry has the latest of their times, so they leave
 * the window a little late and never early. It holds either one of the {@value #SLICES} slices of the window, or, of a
 * caller that had spent at most half, up to 1/{@value #SHARE} of the size from one span of {@value #SLICES_PER_SPAN}
 * slices. When memory runs short, fewer slices are kept.
 */
final class LogState extends UsageState {

    private static final int EXACT_ENTRIES = 128;
    private static final int SLICES = 120;
    private static final int SLICES_PER_SPAN = 15;
    private static final int SHARE = 128;
    private static final int SPREAD_ENTRIES = 16;
    private static final int FIXED_BYTES = 88;

    /** What Redis has room for in one entry. */
    private static final long MAX_COUNT = (1L << 40) - 1;

    /** Pairs of a time and a count, oldest first, from {@link #head} up to {@link #tail}. */
    private long[] log = new long[2];

    private int head;
    private int tail;
    private long total;
    private boolean busy;

    /** The window's length when it was last changed. */
    private long period;

    @Override
    void open(Meter meter, long now) {
        if (mirrored && tail > head) {
            spread(meter);
        }
        if (tail > head && log[tail - 2] > now + SMALL_STEP_MILLIS) {
            long step = log[tail - 2] - now;
            expiry -= step;
            for (int i = head; i < tail; i += 2) {
                log[i] -= step;
            }
        }
    }

    @Override
    Reading read(Meter meter, long now, long amount) {
        int first = firstLive(meter.period(), now);
        long level = levelFrom(first);
        if (level == 0) {
            return new Reading(0, now, Reading.FITS, now);
        }
        long fitsAt = Reading.FITS;
        long excess = level + amount - meter.size();
        for (int i = first; excess > 0 && i < tail; i += 2) {
            excess -= log[i + 1];
            fitsAt = log[i] + meter.period();
        }
        return new Reading(level, log[first] + meter.period(), fitsAt, now);
    }

    /** Each full size of the amount takes one more window. */
    @Override
    long turn(Meter meter, long now, long amount) {
        long windows = (amount - 1) / meter.size();
        long fitsAt = read(meter, now, amount - windows * meter.size()).fitsAt();
        return windows == 0 ? fitsAt : Math.max(fitsAt, now) + windows * meter.period();
    }

    @Override
    Reading charge(Operation operation, Reading before) {
        period = operation.meter().period();
        head = firstLive(period, before.time());
        total = before.level();
        busy &= total >= EXACT_ENTRIES;
        long size = operation.meter().size();
        long most = 2 * total > size ? 0 : Math.min(size / SHARE, MAX_COUNT);
        if (tail - head >= 2 * EXACT_ENTRIES && log[tail - 2] < before.time()) {
            int end = tail;
            busy = true;
            tail = head;
            total = 0;
            for (int i = head; i < end; i += 2) {
                add(log[i], log[i + 1], most);
            }
            resize();
        }
        add(before.time(), operation.amount(), most);
        return new Reading(total, log[head] + period, Reading.FITS, before.time());
    }

    /** Takes from the charge's time onwards, since merging, a write-back or a mirror may have moved it later or split it. */
    @Override
    void refund(Operation operation, long now) {
        long chargedAt = requireNonNull(operation.receipt()).time();
        if (now >= chargedAt + operation.meter().period()) {
            return;
        }
        long owed = operation.amount();
        for (int i = firstLive(operation.meter().period(), now); i < tail && owed > 0; ) {
            long back = log[i] >= chargedAt ? Math.min(owed, log[i + 1]) : 0;
            owed -= back;
            total -= back;
            log[i + 1] -= back;
            if (log[i + 1] == 0) {
                System.arraycopy(log, i + 2, log, i, tail - i - 2);
                tail -= 2;
            } else {
                i += 2;
            }
        }
    }

    @Override
    void keep(Meter meter, Reading reading) {
        period = Math.max(period, meter.period());
        expiry = Math.max(expiry, log[tail - 2] + meter.period());
    }

    /** Only the count and the oldest time are known. Until the copy is needed, all the rest counts as made now. */
    @Override
    void mirror(Operation operation, Reading reading, boolean charged) {
        period = operation.meter().period();
        log = log.length == 4 ? log : new long[4];
        head = 0;
        tail = 0;
        total = 0;
        expiry = 0;
        busy = false;
        if (reading.level() > 0) {
            add(Math.min(reading.time(), reading.resetAt() - period), 1, 0);
        }
        if (reading.level() > 1) {
            add(reading.time(), reading.level() - 1, 0);
        }
    }

    @Override
    double used(long now) {
        return (double) levelFrom(firstLive(period, now));
    }

    @Override
    void coarsen(int parts, long now) {
        int first = firstLive(period, now);
        total = levelFrom(first);
        // Slices of the time that the log spans, so that a burst is not held for longer than it lasted.
        long start = first == tail ? 0 : log[first];
        long slice = tail - first <= 2 * parts ? 1 : (log[tail - 2] - start) / parts + 1;
        int end = 0;
        for (int i = first; i < tail; i += 2) {
            long count = log[i + 1];
            if (end > 0 && (log[end - 2] - start) / slice == (log[i] - start) / slice) {
                end -= 2;
                count += log[end + 1];
            }
            log[end++] = log[i];
            log[end++] = count;
        }
        head = 0;
        tail = end;
        if (end < log.length) {
            log = Arrays.copyOf(log, end);
        }
    }

    @Override
    int bytes() {
        return FIXED_BYTES + Long.BYTES * log.length;
    }

    /**
     * A mirrored window that is full stays full for as long as it might be. Otherwise its requests are spread evenly, so
     * that an outage does not shut out a steady caller.
     */
    private void spread(Meter meter) {
        long count = total;
        long oldest = log[head];
        long newest = log[tail - 2];
        if (count < meter.size() && tail - head == 4) {
            tail -= 2;
            total = 1;
            long parts = Math.min(count - 1, SPREAD_ENTRIES);
            for (long part = 1; part <= parts; part++) {
                add(oldest + (newest - oldest) * part / parts, 1 + (count - 1) * part / parts - total, 0);
            }
        }
    }

    /** Entries of different slices may be joined up to a count of {@code most}. */
    private void add(long now, long amount, long most) {
        if (tail > head && (log[tail - 2] >= now || (busy && together(log[tail - 2], now, 1)))) {
            log[tail - 2] = Math.max(log[tail - 2], now);
        } else {
            if (busy
                    && tail - head >= 4
                    && log[tail - 3] + log[tail - 1] <= most
                    && together(log[tail - 4], log[tail - 2], SLICES_PER_SPAN)) {
                tail -= 2;
                log[tail - 2] = log[tail];
                log[tail - 1] += log[tail + 1];
            }
            if (tail == log.length) {
                resize();
            }
            log[tail++] = now;
            log[tail++] = 0;
        }
        long added = Math.min(amount, MAX_COUNT - log[tail - 1]);
        log[tail - 1] += added;
        total += added;
        expiry = log[tail - 2] + period;
    }

    /** Leaves room for half as many entries again. */
    private void resize() {
        int length = tail - head;
        log = Arrays.copyOfRange(log, head, head + 2 * (1 + length * 3 / 4));
        head = 0;
        tail = length;
    }

    private boolean together(long earlier, long later, int slices) {
        long length = (period + SLICES - 1) / SLICES * slices;
        return later - later % length <= earlier;
    }

    private int firstLive(long length, long now) {
        if (expiry <= now) {
            return tail;
        }
        int first = head;
        while (first < tail && log[first] + length <= now) {
            first += 2;
        }
        return first;
    }

    private long levelFrom(int first) {
        if (first == tail) {
            return 0;
        }
        long level = total;
        for (int i = head; i < first; i += 2) {
            level -= log[i + 1];
        }
        return level;
    }
}
