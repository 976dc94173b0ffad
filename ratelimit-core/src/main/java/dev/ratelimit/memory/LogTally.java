package dev.ratelimit.memory;

import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Reading;
import java.util.Arrays;

/**
 * A sliding window: a log of times and counts. It is exact up to {@value #EXACT_ENTRIES} entries. Past that, requests
 * within one of {@value #SLOTS} slots of the window share an entry with the latest of their times, so they leave the
 * window a little late and never early.
 */
final class LogTally extends Tally {

    private static final int EXACT_ENTRIES = 128;
    private static final int SLOTS = 120;
    private static final int ADOPTED_ENTRIES = 16;
    private static final int FIXED_BYTES = 56;

    /** Pairs of a time and a count, oldest first, from {@link #head} up to {@link #tail}. */
    private long[] log = new long[4];

    private int head;
    private int tail;
    private long total;

    @Override
    Reading read(Meter meter, long now, long amount) {
        int first = firstLive(meter, now);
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

    @Override
    Reading charge(Meter meter, long now, long amount) {
        int first = firstLive(meter, now);
        total = levelFrom(first);
        head = first;
        add(meter, now, amount);
        return new Reading(total, log[head] + meter.period(), Reading.FITS, now);
    }

    @Override
    void refund(Meter meter, long now, long amount, Reading receipt) {
        if (now >= receipt.time() + meter.period()) {
            return;
        }
        for (int i = firstLive(meter, now); i < tail; i += 2) {
            if (log[i] >= receipt.time()) {
                long back = Math.min(amount, log[i + 1]);
                total -= back;
                log[i + 1] -= back;
                if (log[i + 1] == 0) {
                    System.arraycopy(log, i + 2, log, i, tail - i - 2);
                    tail -= 2;
                }
                return;
            }
        }
    }

    /**
     * Only the count and the oldest time are known. A full window stays full for as long as it might be. Otherwise the
     * requests are spread evenly, so that an outage does not shut out a steady caller.
     */
    @Override
    void adopt(Meter meter, double used, long time, long resetAt) {
        long count = (long) used;
        long oldest = Math.min(time, resetAt - meter.period());
        long parts = Math.min(count - 1, count < meter.size() ? ADOPTED_ENTRIES : 1);
        add(meter, oldest, 1);
        for (long part = 1; part <= parts; part++) {
            add(meter, oldest + (time - oldest) * part / parts, 1 + (count - 1) * part / parts - total);
        }
    }

    @Override
    long neededUntil(Meter meter, Reading reading) {
        return log[tail - 2] + meter.period();
    }

    @Override
    int bytes() {
        return FIXED_BYTES + Long.BYTES * log.length;
    }

    static int mostBytes(long size) {
        return FIXED_BYTES + Long.BYTES * capacityFor(2 * (int) Math.min(size, EXACT_ENTRIES + SLOTS + 1));
    }

    private static int capacityFor(int length) {
        return 2 * (2 + length * 3 / 4);
    }

    private void add(Meter meter, long now, long amount) {
        long slot = (meter.period() + SLOTS - 1) / SLOTS;
        boolean full = tail - head >= 2 * EXACT_ENTRIES;
        if (tail > head && (log[tail - 2] >= now || (full && log[tail - 2] / slot == now / slot))) {
            log[tail - 2] = Math.max(log[tail - 2], now);
            log[tail - 1] += amount;
        } else {
            if (tail == log.length) {
                int length = tail - head;
                log = Arrays.copyOfRange(log, head, head + capacityFor(length));
                head = 0;
                tail = length;
            }
            log[tail++] = now;
            log[tail++] = amount;
        }
        total += amount;
        expiry = log[tail - 2] + meter.period();
    }

    private int firstLive(Meter meter, long now) {
        if (expiry <= now) {
            return tail;
        }
        int first = head;
        while (first < tail && log[first] + meter.period() <= now) {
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
