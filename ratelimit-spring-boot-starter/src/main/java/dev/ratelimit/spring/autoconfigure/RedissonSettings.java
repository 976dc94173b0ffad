package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import io.lettuce.core.RedisURI;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads where a Redisson connection factory connects to, which may be set in a file of Redisson's own. */
final class RedissonSettings {

    private RedissonSettings() {}

    /** Empty for another client's factory. */
    static Optional<RedisServers> servers(Object factory) {
        ForeignBean bean = new ForeignBean(factory);
        return bean.part("redisson")
                .flatMap(client -> client.part("config"))
                .or(() -> bean.part("config"))
                .flatMap(RedissonSettings::ofConfig);
    }

    private static Optional<RedisServers> ofConfig(ForeignBean config) {
        return mode(config, "singleServerConfig", it -> RedisServers.single(uri(requireNonNull(it.text("address")))))
                .or(() -> mode(config, "clusterServersConfig", it -> RedisServers.cluster(uris(it, "nodeAddresses"))))
                .or(() -> mode(
                        config, "replicatedServersConfig", it -> RedisServers.replicated(uris(it, "nodeAddresses"))))
                .or(() -> mode(
                        config,
                        "masterSlaveServersConfig",
                        it -> RedisServers.replicated(Stream.concat(
                                Stream.of(uri(requireNonNull(it.text("masterAddress")))), uris(it, "slaveAddresses")))))
                .or(() -> mode(config, "sentinelServersConfig", it -> sentinels(config, it)));
    }

    private static Optional<RedisServers> mode(
            ForeignBean config, String name, Function<ForeignBean, RedisServers> servers) {
        return config.part(name).map(mode -> {
            ForeignBean account = account(config, mode);
            return servers.apply(mode)
                    .database(mode.number("database"))
                    .authenticated(RedisServers.credentials(account.text("username"), account.text("password")));
        });
    }

    /** Redisson gives the sentinels the servers' credentials, unless they have their own. */
    private static RedisServers sentinels(ForeignBean config, ForeignBean mode) {
        ForeignBean account = account(config, mode);
        boolean tls = uris(mode, "sentinelAddresses").anyMatch(RedisURI::isSsl);
        return RedisServers.sentinels(requireNonNull(mode.text("masterName")), uris(mode, "sentinelAddresses"))
                .all(uri -> uri.setSsl(tls))
                .sentinelsAuthenticated(RedisServers.credentials(account.text("username"), account.text("password")))
                .sentinelsAuthenticated(
                        RedisServers.credentials(mode.text("sentinelUsername"), mode.text("sentinelPassword")));
    }

    /** Redisson 4 has the credentials at the top. */
    private static ForeignBean account(ForeignBean config, ForeignBean mode) {
        return config.text("password") == null ? mode : config;
    }

    private static Stream<RedisURI> uris(ForeignBean mode, String name) {
        return mode.list(name).map(address -> uri(address.toString()));
    }

    private static RedisURI uri(String address) {
        return RedisSettings.parse("Redisson's address", address.replaceFirst("^valkey", "redis"));
    }
}
