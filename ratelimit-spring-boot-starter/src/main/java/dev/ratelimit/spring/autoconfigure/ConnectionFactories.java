package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.config.ConfigLocation;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisURI;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisSocketConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;

/** Reads where the application's Lettuce connection factory connects to. Loaded only with Spring Data Redis. */
final class ConnectionFactories {

    private ConnectionFactories() {}

    static boolean exist(ListableBeanFactory beans) {
        return beans.getBeanNamesForType(RedisConnectionFactory.class).length > 0;
    }

    /** Returns null if the application has no factory, or one of another client. */
    static RedisStore.@Nullable Builder builder(ListableBeanFactory beans) {
        RedisConnectionFactory only =
                beans.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
        if (only == null && exist(beans)) {
            throw ConfigLocation.of("redis.url")
                    .mistake("the application has several Redis connection factories. Mark one @Primary, or set this");
        }
        if (!(only instanceof LettuceConnectionFactory factory)) {
            return null;
        }
        LettuceClientConfiguration client = factory.getClientConfiguration();
        // The getters would answer "localhost" for a static primary and its replicas.
        RedisConfiguration configuration = requireNonNullElse(
                (RedisConfiguration) new DirectFieldAccessor(factory).getPropertyValue("configuration"),
                factory.getStandaloneConfiguration());
        RedisStore.Builder builder = configuration instanceof RedisClusterConfiguration cluster
                ? RedisStore.clusterBuilder(cluster.getClusterNodes().stream()
                        .map(node -> complete(at(node), configuration, client).build())
                        .toList())
                : RedisStore.builder(complete(server(configuration, client), configuration, client)
                        .withDatabase(factory.getDatabase())
                        .build());
        client.getClientOptions().map(ClientOptions::getSslOptions).ifPresent(builder::sslOptions);
        return builder;
    }

    private static RedisURI.Builder server(RedisConfiguration configuration, LettuceClientConfiguration client) {
        if (configuration instanceof RedisSentinelConfiguration sentinels) {
            RedisURI.Builder uri = RedisURI.builder()
                    .withSentinelMasterId(requireNonNull(sentinels.getMaster()).getName());
            sentinels
                    .getSentinels()
                    .forEach(node -> uri.withSentinel(at(node).withAuthentication(
                                    credentials(client).createSentinelCredentialsProvider(sentinels))
                            .build()));
            return uri;
        }
        if (configuration instanceof RedisSocketConfiguration socket) {
            return RedisURI.Builder.socket(socket.getSocket());
        }
        RedisStandaloneConfiguration server = configuration instanceof RedisStaticMasterReplicaConfiguration replicated
                ? replicated.getNodes().get(0)
                : (RedisStandaloneConfiguration) configuration;
        return RedisURI.Builder.redis(server.getHostName(), server.getPort());
    }

    private static RedisURI.Builder complete(
            RedisURI.Builder uri, RedisConfiguration configuration, LettuceClientConfiguration client) {
        Optional.ofNullable(credentials(client).createCredentialsProvider(configuration))
                .ifPresent(uri::withAuthentication);
        client.getClientName().ifPresent(uri::withClientName);
        return configuration instanceof RedisSocketConfiguration
                ? uri
                : uri.withSsl(client.isUseSsl())
                        .withVerifyPeer(client.getVerifyMode())
                        .withStartTls(client.isStartTls());
    }

    private static RedisCredentialsProviderFactory credentials(LettuceClientConfiguration client) {
        return client.getRedisCredentialsProviderFactory().orElseGet(() -> new RedisCredentialsProviderFactory() {});
    }

    private static RedisURI.Builder at(RedisNode node) {
        return RedisURI.Builder.redis(requireNonNull(node.getHost()), requireNonNull(node.getPort()));
    }
}
