package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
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
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;

/** Reads where the application's connection factory connects to. Loaded only with Spring Data Redis. */
final class ConnectionFactories {

    private static final RedisCredentialsProviderFactory AS_CONFIGURED = new RedisCredentialsProviderFactory() {};

    private final @Nullable RedisConnectionFactory factory;

    ConnectionFactories(ListableBeanFactory beans) {
        factory = beans.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
        if (factory == null && exist(beans)) {
            throw ConfigLocation.of("redis.url")
                    .mistake("the application has several Redis connection factories. Mark one @Primary, or set this");
        }
    }

    static boolean exist(ListableBeanFactory beans) {
        return beans.getBeanNamesForType(RedisConnectionFactory.class).length > 0;
    }

    /** Empty if the application has no factory, or one of a client that is not known here. */
    Optional<RedisServers> servers() {
        if (factory instanceof LettuceConnectionFactory lettuce) {
            LettuceClientConfiguration client = lettuce.getClientConfiguration();
            return Optional.of(servers(
                            configuration(lettuce, lettuce.getStandaloneConfiguration()),
                            client.getRedisCredentialsProviderFactory().orElse(AS_CONFIGURED))
                    .database(lettuce.getDatabase())
                    .all(uri -> {
                        client.getClientName().ifPresent(uri::setClientName);
                        uri.setSsl(client.isUseSsl() && uri.getSocket() == null);
                        uri.setVerifyPeer(client.getVerifyMode());
                        uri.setStartTls(client.isStartTls());
                    }));
        }
        if (factory instanceof JedisConnectionFactory jedis) {
            return Optional.of(servers(configuration(jedis, jedis.getStandaloneConfiguration()), AS_CONFIGURED)
                    .database(jedis.getDatabase())
                    .all(uri -> {
                        uri.setClientName(jedis.getClientName());
                        uri.setSsl(jedis.isUseSsl());
                    }));
        }
        return factory == null ? Optional.empty() : RedissonSettings.servers(factory);
    }

    /** Takes over what only a Lettuce factory can tell. Returns whether that included its certificates. */
    boolean configure(RedisStore.Builder builder) {
        if (!(factory instanceof LettuceConnectionFactory lettuce)) {
            return false;
        }
        LettuceClientConfiguration client = lettuce.getClientConfiguration();
        client.getClientResources()
                .ifPresent(resources -> builder.socketAddressResolver(resources.socketAddressResolver()));
        client.getClientOptions().ifPresent(options -> {
            builder.sslOptions(options.getSslOptions());
            // Lettuce's own default is nobody's choice, and would delay the return after an outage.
            if (!options.getSocketOptions()
                    .getConnectTimeout()
                    .equals(SocketOptions.DEFAULT_CONNECT_TIMEOUT_DURATION)) {
                builder.connectTimeout(options.getSocketOptions().getConnectTimeout());
            }
        });
        return true;
    }

    /** The factories' getters would answer "localhost" for a static primary and its replicas. */
    private static RedisConfiguration configuration(Object factory, @Nullable RedisConfiguration standalone) {
        Object configuration = new DirectFieldAccessor(factory).getPropertyValue("configuration");
        return configuration == null ? requireNonNull(standalone) : (RedisConfiguration) configuration;
    }

    private static RedisServers servers(RedisConfiguration configuration, RedisCredentialsProviderFactory credentials) {
        RedisServers servers;
        if (configuration instanceof RedisSentinelConfiguration sentinels) {
            servers = RedisServers.sentinels(
                            requireNonNull(requireNonNull(sentinels.getMaster()).getName()),
                            sentinels.getSentinels().stream().map(ConnectionFactories::at))
                    .sentinelsAuthenticated(credentials.createSentinelCredentialsProvider(sentinels));
        } else if (configuration instanceof RedisClusterConfiguration cluster) {
            servers = RedisServers.cluster(cluster.getClusterNodes().stream().map(ConnectionFactories::at));
        } else if (configuration instanceof RedisStaticMasterReplicaConfiguration replicated) {
            servers = RedisServers.replicated(replicated.getNodes().stream().map(ConnectionFactories::at));
        } else if (configuration instanceof RedisSocketConfiguration socket) {
            servers = RedisServers.single(
                    RedisURI.Builder.socket(socket.getSocket()).build());
        } else {
            servers = RedisServers.single(at((RedisStandaloneConfiguration) configuration));
        }
        return servers.authenticated(credentials.createCredentialsProvider(configuration));
    }

    private static RedisURI at(RedisStandaloneConfiguration server) {
        return RedisURI.create(server.getHostName(), server.getPort());
    }

    private static RedisURI at(RedisNode node) {
        return RedisURI.create(requireNonNull(node.getHost()), requireNonNull(node.getPort()));
    }
}
