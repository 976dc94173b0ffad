package dev.ratelimit.redis;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;

/** Which keys one script call may hold. */
enum Sharing {
    /** Any: they are all on one server. */
    ALL,
    /** Those of one hash tag, and so all of a caller's: a Cluster, or an endpoint in front of shards. */
    TAG,
    /** One: a proxy in front of shards that ignores hash tags. */
    KEY;

    /** A number that is the same for keys which may share a call. Never negative. */
    long place(Digest caller, Digest group) {
        return switch (this) {
            case ALL -> 0;
            case TAG -> Keys.tagNumber(caller);
            case KEY -> caller.within(group).low() >>> 1;
        };
    }

    long place(Operation operation) {
        return place(operation.caller(), operation.meter().group());
    }
}
