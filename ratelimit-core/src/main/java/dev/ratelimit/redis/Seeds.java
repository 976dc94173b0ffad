package dev.ratelimit.redis;

import io.lettuce.core.RedisURI;
import java.util.List;

/**
 * Where Redis was configured to be.
 *
 * @param settings the credentials, TLS settings and database of every primary
 * @param uris whom to connect to first
 */
record Seeds(Kind kind, RedisURI settings, List<RedisURI> uris) {

    enum Kind {
        ENDPOINT,
        CLUSTER,
        SENTINEL,
        REPLICATED
    }

    static Seeds of(RedisURI server) {
        return server.getSentinels().isEmpty()
                ? new Seeds(Kind.ENDPOINT, server, List.of(server))
                : new Seeds(Kind.SENTINEL, server, List.copyOf(server.getSentinels()));
    }

    static Seeds of(Kind kind, List<RedisURI> servers) {
        if (servers.isEmpty()) {
            throw new IllegalArgumentException("name at least one server");
        }
        return new Seeds(kind, servers.get(0), List.copyOf(servers));
    }

    List<Address> addresses() {
        return uris.stream().map(Address::of).toList();
    }

    /** Sentinels have credentials of their own. */
    RedisURI settingsOf(Address informant) {
        return kind == Kind.SENTINEL ? uris.get(addresses().indexOf(informant)) : settings;
    }

    /** The same text for the same Redis, in whatever order its servers are listed. */
    String identity() {
        return addresses().stream().map(Address::toString).sorted().toList() + "/" + settings.getSentinelMasterId()
                + "/" + settings.getDatabase();
    }

    /** Names no credentials. */
    @Override
    public String toString() {
        return switch (kind) {
            case ENDPOINT -> "Redis at " + addresses().get(0);
            case CLUSTER -> "Redis Cluster at " + addresses();
            case SENTINEL -> "Redis Sentinel for '" + settings.getSentinelMasterId() + "' at " + addresses();
            case REPLICATED -> "the Redis primary among " + addresses();
        };
    }
}
