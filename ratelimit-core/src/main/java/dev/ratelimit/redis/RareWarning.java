package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicLong;

/** A warning that is logged at most once a minute, however often its cause occurs. */
final class RareWarning {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final long INTERVAL_NANOS = SECONDS.toNanos(60);

    private final String text;
    private final AtomicLong due = new AtomicLong(System.nanoTime());

    RareWarning(String text) {
        this.text = text;
    }

    void occurred() {
        long now = System.nanoTime();
        long next = due.get();
        if (now - next >= 0 && due.compareAndSet(next, now + INTERVAL_NANOS)) {
            LOG.log(Level.WARNING, text);
        }
    }
}
