package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.config.ConfigLocation;
import dev.ratelimit.spring.config.RateLimitProperties;
import dev.ratelimit.spring.config.RedisProperties;
import dev.ratelimit.store.Store;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Finds the Redis to use: {@code ratelimit.redis.url}, or else the application's Lettuce connection factory, or else
 * {@code spring.data.redis.*}. Only the addresses and credentials are taken; the connections are the store's own.
 */
final class RedisSettings {

    private static final String SPRING = "spring.data.redis";

    /** The part of Boot's properties that says where Redis is. Boot's own class moved, and needs Spring Data. */
    record Connection(
            @Nullable String url,
            @Nullable String host,
            @Nullable Integer port,
            int database,
            @Nullable String username,
            @Nullable String password,
            @Nullable String clientName,
            @DefaultValue Ssl ssl,
            @DefaultValue Nodes sentinel,
            @DefaultValue Nodes cluster) {}

    record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {}

    record Nodes(
            @DefaultValue List<String> nodes,
            @Nullable String master,
            @Nullable String username,
            @Nullable String password) {}

    private final RateLimitProperties properties;
    private final ListableBeanFactory beans;
    private final Connection spring;
    private final boolean hasSpringData;

    RedisSettings(RateLimitProperties properties, Environment environment, ListableBeanFactory beans) {
        this.properties = properties;
        this.beans = beans;
        this.spring = Binder.get(environment).bindOrCreate(SPRING, Connection.class);
        this.hasSpringData = ClassUtils.isPresent(
                "org.springframework.data.redis.connection.RedisConnectionFactory",
                RedisSettings.class.getClassLoader());
    }

    boolean exist() {
        return Stream.of(
                                properties.redis().url(),
                                spring.url(),
                                spring.host(),
                                spring.sentinel().master())
                        .anyMatch(StringUtils::hasText)
                || spring.port() != null
                || !spring.cluster().nodes().isEmpty()
                || (hasSpringData && ConnectionFactories.exist(beans));
    }

    Store connect() {
        RedisProperties redis = properties.redis();
        RedisStore.Builder builder = builder().maxMemory(properties.maxMemoryBytes());
        ConfigLocation.of("redis.key-prefix").read(() -> builder.keyPrefix(redis.keyPrefix()));
        ConfigLocation.of("redis.timeout").read(() -> builder.timeout(redis.timeout()));
        return ConfigLocation.of("max-memory").read(builder::connect);
    }

    private RedisStore.Builder builder() {
        String url = properties.redis().url();
        if (StringUtils.hasText(url)) {
            return RedisStore.builder(parse(ConfigLocation.of("redis.url"), url));
        }
        RedisStore.Builder ofFactory = hasSpringData ? ConnectionFactories.builder(beans) : null;
        return ofFactory != null ? ofFactory : new ConfigLocation(SPRING).read(this::ofSpringProperties);
    }

    private RedisStore.Builder ofSpringProperties() {
        RedisURI server = StringUtils.hasText(spring.url())
                ? parse(new ConfigLocation(SPRING + ".url"), spring.url())
                : authenticated(
                                RedisURI.Builder.redis(
                                        requireNonNullElse(spring.host(), "localhost"),
                                        requireNonNullElse(spring.port(), 6379)),
                                spring.username(),
                                spring.password())
                        .withDatabase(spring.database())
                        .build();
        String bundle = spring.ssl().bundle();
        boolean bundled = StringUtils.hasText(bundle);
        server.setSsl(server.isSsl() || requireNonNullElse(spring.ssl().enabled(), bundled));
        server.setClientName(spring.clientName());

        RedisStore.Builder builder;
        Nodes sentinel = spring.sentinel();
        if (StringUtils.hasText(sentinel.master())) {
            if (sentinel.nodes().isEmpty()) {
                throw new IllegalArgumentException("sentinel.master is set, so list the sentinels in sentinel.nodes");
            }
            server.setSentinelMasterId(sentinel.master());
            sentinel.nodes()
                    .forEach(node -> server.getSentinels()
                            .add(authenticated(at(node), sentinel.username(), sentinel.password())
                                    .withSsl(server)
                                    .build()));
            builder = RedisStore.builder(server);
        } else if (!spring.cluster().nodes().isEmpty()) {
            builder = RedisStore.clusterBuilder(spring.cluster().nodes().stream()
                    .map(node ->
                            at(node).withAuthentication(server).withSsl(server).build())
                    .toList());
        } else {
            builder = RedisStore.builder(server);
        }
        return bundled
                ? builder.sslOptions(tls(beans.getBean(SslBundles.class).getBundle(requireNonNull(bundle))))
                : builder;
    }

    private static SslOptions tls(SslBundle bundle) {
        SslOptions.Builder options = SslOptions.builder()
                .keyManager(bundle.getManagers().getKeyManagerFactory())
                .trustManager(bundle.getManagers().getTrustManagerFactory());
        Optional.ofNullable(bundle.getOptions().getCiphers()).ifPresent(options::cipherSuites);
        Optional.ofNullable(bundle.getOptions().getEnabledProtocols()).ifPresent(options::protocols);
        return options.build();
    }

    private static RedisURI.Builder at(String node) {
        int colon = node.lastIndexOf(':');
        if (colon < 1 || !node.substring(colon + 1).strip().matches("\\d{1,5}")) {
            throw new IllegalArgumentException("'" + node + "' is not a node. Write host:port");
        }
        return RedisURI.Builder.redis(
                node.substring(0, colon).strip().replaceAll("[\\[\\]]", ""),
                Integer.parseInt(node.substring(colon + 1).strip()));
    }

    private static RedisURI.Builder authenticated(
            RedisURI.Builder uri, @Nullable String username, @Nullable String password) {
        if (!StringUtils.hasLength(password)) {
            return uri;
        }
        return StringUtils.hasText(username)
                ? uri.withAuthentication(username, password)
                : uri.withPassword(password.toCharArray());
    }

    /** The URL stays out of the message, as it may hold a password. */
    private static RedisURI parse(ConfigLocation place, String url) {
        try {
            return RedisURI.create(url.strip());
        } catch (RuntimeException e) {
            throw place.mistake(
                    "this is not a Redis URL. Write one such as redis://user:password@host:6379/0, with rediss:// for"
                            + " TLS, and percent-encode the password");
        }
    }
}
