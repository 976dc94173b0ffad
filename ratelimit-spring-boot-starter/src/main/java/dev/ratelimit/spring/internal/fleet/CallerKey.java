package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.Caller;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;

/** A caller as instances share it: with no id. */
record CallerKey(String kind, Digest digest) {
    /** The digest by which the store's tables know a caller. */
    static Digest digestOf(Caller caller, Naming naming) {
        if (caller.isOnlyDigest()) {
            return Digest.ofHex(caller.parts().get(0).id().substring(1));
        }
        return naming == Naming.IN_PROCESS
                ? Digest.inProcess(caller.kind(), caller.id())
                : Digest.of(caller.kind(), caller.id());
    }
}
