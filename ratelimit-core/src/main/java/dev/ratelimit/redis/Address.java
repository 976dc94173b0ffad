package dev.ratelimit.redis;

import io.lettuce.core.RedisURI;
import org.jspecify.annotations.Nullable;

/** A server's host and port. */
record Address(String host, int port) {

    static Address of(RedisURI uri) {
        return uri.getHost() == null ? new Address(uri.getSocket(), 0) : new Address(uri.getHost(), uri.getPort());
    }

    /** A server that this one names. Cluster nodes leave the host out when it is the same, or not known. */
    Address peer(@Nullable String host, int port) {
        return new Address(host == null || host.isEmpty() || host.equals("?") ? this.host : host, port);
    }

    @Override
    public String toString() {
        return port == 0 ? host : host + ":" + port;
    }
}
