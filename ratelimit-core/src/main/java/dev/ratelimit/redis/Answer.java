package dev.ratelimit.redis;

import dev.ratelimit.store.Reading;
import java.util.List;

/** What became of a request. */
sealed interface Answer {

    /** The script ran. */
    record Readings(List<Reading> readings) implements Answer {}

    /** The script did not run, since another Cluster node has the slot: for good, or only for this request. */
    record Redirect(Address to, boolean forGood) implements Answer {}

    enum Failed implements Answer {
        /** The script did not run, and may in a moment. */
        TRY_AGAIN,
        /** The script did not run. */
        NOT_RUN,
        /** The request was sent and no reply came. It may have been charged, so it must not be charged again. */
        IN_DOUBT
    }
}
