package dev.ratelimit.redis;

import dev.ratelimit.store.StoreStatus;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;

/** The state of one server. Logs each change of it, once. */
final class Availability {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());

    private final String server;
    private volatile StoreStatus status = StoreStatus.AVAILABLE;

    Availability(String server) {
        this.server = server;
    }

    StoreStatus status() {
        return status;
    }

    synchronized void up() {
        if (status.state() != StoreStatus.State.AVAILABLE) {
            LOG.log(Level.INFO, server + " is back");
            status = StoreStatus.AVAILABLE;
        }
    }

    synchronized void down(Failure failure) {
        StoreStatus next = failure.rejected()
                ? new StoreStatus(StoreStatus.State.REJECTED, server + " rejects the rate limiter: " + failure.reason())
                : new StoreStatus(StoreStatus.State.OUTAGE, server + " is away: " + failure.reason());
        if (next.state() != status.state()) {
            LOG.log(
                    failure.rejected() ? Level.ERROR : Level.WARNING,
                    next.detail() + ". Meanwhile each policy's on-outage setting applies");
        }
        status = next;
    }
}
