package dev.ratelimit.internal.outage;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A store that can be away. No method blocks, and every future completes by its deadline and never fails. */
public interface RemoteStore {

    /** The deadline of work that starts now, in the store's own measure. */
    long deadline();

    /** Tells whether a caller's server is serving. */
    boolean reaches(Digest caller);

    /** Applies operations in one atomic step, once at most. */
    CompletableFuture<Answer> apply(List<Operation> operations, long deadline);

    /** Adds usage, once however often it is sent. A caller's write-backs are applied in the order of these calls. */
    CompletableFuture<Answer> writeBack(WriteBack writeBack, long deadline);
}
