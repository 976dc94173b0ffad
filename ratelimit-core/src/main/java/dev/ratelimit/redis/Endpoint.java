package dev.ratelimit.redis;

import org.jspecify.annotations.Nullable;

/**
 * What a connection was found to lead to.
 *
 * @param clustered whether it is a Cluster node, whose redirects are followed
 * @param witness where all keys may share a call, a key that exists only on that one server. Shared calls check for it,
 *     since a proxy can gain shards without closing its connections
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Endpoint(Sharing sharing, boolean clustered, byte @Nullable [] witness) {

    static final Endpoint CLUSTER_NODE = new Endpoint(Sharing.TAG, true, null);
}
