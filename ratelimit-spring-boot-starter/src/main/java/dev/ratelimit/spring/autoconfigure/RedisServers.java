package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.redis.RedisStore;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.StaticCredentialsProvider;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Where a Redis is, in the one form that every source of settings is brought to. Its URIs change in place. */
record RedisServers(List<RedisURI> uris, Function<List<RedisURI>, RedisStore.Builder> kind) {

    static RedisServers single(RedisURI uri) {
        return new RedisServers(List.of(uri), one -> RedisStore.builder(uri));
    }

    static RedisServers cluster(Stream<RedisURI> nodes) {
        return new RedisServers(nodes.toList(), RedisStore::clusterBuilder);
    }

    static RedisServers replicated(Stream<RedisURI> servers) {
        return new RedisServers(servers.toList(), RedisStore::replicatedBuilder);
    }

    static RedisServers sentinels(String master, Stream<RedisURI> sentinels) {
        RedisURI uri = new RedisURI();
        uri.setSentinelMasterId(master);
        sentinels.forEach(uri.getSentinels()::add);
        if (uri.getSentinels().isEmpty()) {
            throw new IllegalArgumentException("sentinel.master is set, so list the sentinels in sentinel.nodes");
        }
        return single(uri);
    }

    /** Null for no password. */
    static @Nullable RedisCredentialsProvider credentials(@Nullable String username, @Nullable String password) {
        return StringUtils.hasLength(password)
                ? new StaticCredentialsProvider(StringUtils.hasText(username) ? username : null, password.toCharArray())
                : null;
    }

    RedisServers database(int database) {
        uris.forEach(uri -> uri.setDatabase(database));
        return this;
    }

    RedisServers authenticated(@Nullable RedisCredentialsProvider credentials) {
        return authenticate(uris.stream(), credentials);
    }

    RedisServers sentinelsAuthenticated(@Nullable RedisCredentialsProvider credentials) {
        return authenticate(sentinelUris(), credentials);
    }

    /** Changes the servers' and the sentinels' settings alike. */
    RedisServers all(Consumer<RedisURI> change) {
        Stream.concat(uris.stream(), sentinelUris()).forEach(change);
        return this;
    }

    RedisStore.Builder builder() {
        return kind.apply(uris);
    }

    private Stream<RedisURI> sentinelUris() {
        return uris.stream().flatMap(uri -> uri.getSentinels().stream());
    }

    private RedisServers authenticate(Stream<RedisURI> chosen, @Nullable RedisCredentialsProvider credentials) {
        if (credentials != null) {
            chosen.forEach(uri -> uri.setCredentialsProvider(credentials));
        }
        return this;
    }
}
