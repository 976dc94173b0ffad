package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.StringUtils;

/** The part of Boot's properties that says where Redis is. Boot's own class moved, and needs Spring Data. */
record SpringRedisProperties(
        @Nullable String url,
        @Nullable String host,
        @Nullable Integer port,
        int database,
        @Nullable String username,
        @Nullable String password,
        @Nullable String clientName,
        @Nullable Duration connectTimeout,
        @DefaultValue Ssl ssl,
        @DefaultValue Nodes sentinel,
        @DefaultValue Nodes cluster,
        @DefaultValue Nodes masterreplica) {

    static final String PREFIX = "spring.data.redis";

    record Ssl(
            @Nullable Boolean enabled,
            @Nullable String bundle,
            @DefaultValue("true") boolean verifyHostname) {}

    record Nodes(
            @DefaultValue List<String> nodes,
            @Nullable String master,
            @Nullable String username,
            @Nullable String password) {

        Stream<RedisURI> uris() {
            return nodes.stream().map(SpringRedisProperties::at);
        }
    }

    boolean exist() {
        return Stream.of(url, host, sentinel.master()).anyMatch(StringUtils::hasText)
                || port != null
                || !cluster.nodes().isEmpty()
                || !masterreplica.nodes().isEmpty();
    }

    RedisServers servers() {
        RedisURI server = StringUtils.hasText(url)
                ? RedisSettings.parse(PREFIX + ".url", url)
                : RedisURI.create(requireNonNullElse(host, "localhost"), requireNonNullElse(port, 6379));
        RedisServers servers;
        if (StringUtils.hasText(sentinel.master())) {
            servers = RedisServers.sentinels(sentinel.master(), sentinel.uris())
                    .sentinelsAuthenticated(RedisServers.credentials(sentinel.username(), sentinel.password()));
        } else if (!cluster.nodes().isEmpty()) {
            servers = RedisServers.cluster(cluster.uris());
        } else if (!masterreplica.nodes().isEmpty()) {
            servers = RedisServers.replicated(masterreplica.uris());
        } else {
            servers = RedisServers.single(server);
        }
        boolean tls = server.isSsl() || requireNonNullElse(ssl.enabled(), StringUtils.hasText(ssl.bundle()));
        boolean byUrl = StringUtils.hasText(url);
        return servers.database(!cluster.nodes().isEmpty() ? 0 : byUrl ? server.getDatabase() : database)
                .authenticated(byUrl ? server.getCredentialsProvider() : RedisServers.credentials(username, password))
                .all(uri -> {
                    uri.setSsl(tls);
                    uri.setClientName(clientName);
                });
    }

    private static RedisURI at(String node) {
        int colon = node.lastIndexOf(':');
        if (colon < 1 || !node.substring(colon + 1).strip().matches("\\d{1,5}")) {
            throw new IllegalArgumentException("'" + node + "' is not an address. Write host:port");
        }
        return RedisURI.create(
                node.substring(0, colon).strip().replaceAll("[\\[\\]]", ""),
                Integer.parseInt(node.substring(colon + 1).strip()));
    }
}
