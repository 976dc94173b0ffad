package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import dev.ratelimit.spring.internal.config.RedisProperties;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.SslVerifyMode;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.ssl.NoSuchSslBundleException;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Finds the Redis to use: {@code ratelimit.redis.url}, or else the application's connection factory, its connection
 * details, or {@code spring.data.redis.*}. Only the settings are taken; the connections are the store's own.
 */
final class RedisSettings {

    private static final boolean HAS_SPRING_DATA = ClassUtils.isPresent(
            "org.springframework.data.redis.connection.RedisConnectionFactory", RedisSettings.class.getClassLoader());

    private final RateLimitProperties properties;
    private final RedisProperties own;
    private final SpringRedisProperties spring;
    private final ListableBeanFactory beans;

    RedisSettings(RateLimitProperties properties, Environment environment, ListableBeanFactory beans) {
        this.properties = properties;
        this.own = properties.redis();
        this.spring = Binder.get(environment).bindOrCreate(SpringRedisProperties.PREFIX, SpringRedisProperties.class);
        this.beans = beans;
    }

    /** The URL stays out of the message, as it may hold a password. */
    static RedisURI parse(String setting, String url) {
        try {
            return RedisURI.create(url.strip());
        } catch (RuntimeException e) {
            throw new ConfigLocation(setting)
                    .mistake("this is not a Redis URL. Write one such as redis://user:password@host:6379/0, with"
                            + " rediss:// for TLS, and percent-encode the password");
        }
    }

    boolean exist() {
        return StringUtils.hasText(own.url())
                || spring.exist()
                || (HAS_SPRING_DATA && ConnectionFactories.exist(beans))
                || ConnectionDetailsBean.of(beans).isPresent();
    }

    RedisStore connect(Consumer<String> stopLog) {
        RedisStore.Builder builder = StringUtils.hasText(own.url())
                ? withOwnSettings(RedisServers.single(parse("ratelimit.redis.url", own.url())))
                : new ConfigLocation(SpringRedisProperties.PREFIX).read(this::ofApplication);
        ownBundle().map(RedisSettings::tls).ifPresent(builder::sslOptions);
        Optional.ofNullable(own.connectTimeout()).ifPresent(builder::connectTimeout);
        ConfigLocation.of("redis.save-folder")
                .read(() -> Optional.ofNullable(own.saveFolder())
                        .filter(StringUtils::hasText)
                        .map(folder -> builder.saveFolder(Path.of(folder))));
        ConfigLocation.of("redis.key-prefix")
                .read(() -> Optional.ofNullable(own.keyPrefix()).map(builder::keyPrefix));
        ConfigLocation.of("redis.timeout").read(() -> builder.timeout(own.timeout()));
        builder.maxMemory(properties.maxMemoryBytes()).stopLog(stopLog);
        return ConfigLocation.of("max-memory").read(builder::connect);
    }

    private RedisStore.Builder ofApplication() {
        ConnectionFactories factory = HAS_SPRING_DATA ? new ConnectionFactories(beans) : null;
        Optional<ConnectionDetailsBean> details = ConnectionDetailsBean.of(beans);
        RedisServers servers = (factory == null ? Optional.<RedisServers>empty() : factory.servers())
                .or(() -> details.map(ConnectionDetailsBean::servers))
                .orElseGet(spring::servers);
        if (!spring.ssl().verifyHostname()) {
            servers.all(uri -> uri.setVerifyPeer(uri.isVerifyPeer() ? SslVerifyMode.CA : SslVerifyMode.NONE));
        }
        RedisStore.Builder builder = withOwnSettings(servers);
        Optional.ofNullable(spring.connectTimeout()).ifPresent(builder::connectTimeout);
        if (factory == null || !factory.configure(builder)) {
            details.flatMap(ConnectionDetailsBean::sslBundle)
                    .or(() -> bundle(SpringRedisProperties.PREFIX, spring.ssl().bundle()))
                    .map(RedisSettings::tls)
                    .ifPresent(builder::sslOptions);
        }
        return builder;
    }

    private RedisStore.Builder withOwnSettings(RedisServers servers) {
        if (ownBundle().isPresent()) {
            servers.all(uri -> uri.setSsl(true));
        }
        RedisProperties.Sentinel sentinel = own.sentinel();
        return servers.sentinelsAuthenticated(RedisServers.credentials(sentinel.username(), sentinel.password()))
                .builder();
    }

    private Optional<SslBundle> ownBundle() {
        return bundle("ratelimit.redis", own.ssl().bundle());
    }

    private Optional<SslBundle> bundle(String prefix, @Nullable String name) {
        try {
            return Optional.ofNullable(name)
                    .filter(StringUtils::hasText)
                    .map(it -> beans.getBean(SslBundles.class).getBundle(it));
        } catch (NoSuchSslBundleException e) {
            throw new ConfigLocation(prefix + ".ssl.bundle")
                    .mistake("no SSL bundle is named '" + name + "'. Declare it under spring.ssl.bundle");
        }
    }

    private static SslOptions tls(SslBundle bundle) {
        SslOptions.Builder options = SslOptions.builder()
                .keyManager(bundle.getManagers().getKeyManagerFactory())
                .trustManager(bundle.getManagers().getTrustManagerFactory());
        Optional.ofNullable(bundle.getOptions().getCiphers()).ifPresent(options::cipherSuites);
        Optional.ofNullable(bundle.getOptions().getEnabledProtocols()).ifPresent(options::protocols);
        return options.build();
    }
}
