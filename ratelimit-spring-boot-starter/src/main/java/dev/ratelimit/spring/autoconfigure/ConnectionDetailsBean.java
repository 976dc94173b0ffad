package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import io.lettuce.core.RedisURI;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.util.ClassUtils;

/** Reads Boot's connection details, which {@code @ServiceConnection} and Docker Compose supply. */
record ConnectionDetailsBean(ForeignBean details) {

    /** Boot 4's and Boot 3's. */
    static final List<String> TYPES = List.of(
            "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails",
            "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails");

    /** Empty also for the bean that only repeats the properties, since it knows fewer of them. */
    static Optional<ConnectionDetailsBean> of(ListableBeanFactory beans) {
        ClassLoader loader = ConnectionDetailsBean.class.getClassLoader();
        return TYPES.stream()
                .filter(type -> ClassUtils.isPresent(type, loader))
                .flatMap(type ->
                        Stream.<Object>ofNullable(beans.getBeanProvider(ClassUtils.resolveClassName(type, loader))
                                .getIfUnique()))
                .filter(bean ->
                        !bean.getClass().getName().matches("org\\.springframework\\.boot\\..*\\.Properties\\w+"))
                .map(bean -> new ConnectionDetailsBean(new ForeignBean(bean)))
                .findFirst();
    }

    RedisServers servers() {
        return details.part("sentinel")
                .map(it -> RedisServers.sentinels(requireNonNull(it.text("master")), nodes(it))
                        .database(it.number("database"))
                        .sentinelsAuthenticated(RedisServers.credentials(it.text("username"), it.text("password"))))
                .or(() -> details.part("cluster").map(it -> RedisServers.cluster(nodes(it))))
                .or(() -> details.part("masterReplica")
                        .map(it -> RedisServers.replicated(nodes(it)).database(it.number("database"))))
                .or(() -> details.part("standalone")
                        .map(it -> RedisServers.single(at(it)).database(it.number("database"))))
                .orElseThrow(() -> new IllegalArgumentException("the Redis connection details name no server"))
                .authenticated(RedisServers.credentials(details.text("username"), details.text("password")))
                .all(uri -> uri.setSsl(sslBundle().isPresent()));
    }

    /** Boot 4 has it at the top, and Boot 3 with the servers. */
    Optional<SslBundle> sslBundle() {
        return Stream.concat(
                        Stream.of(details),
                        Stream.of("sentinel", "cluster", "standalone").flatMap(part -> details.part(part).stream()))
                .flatMap(holder -> holder.get("sslBundle", SslBundle.class).stream())
                .findFirst();
    }

    private static Stream<RedisURI> nodes(ForeignBean group) {
        return group.list("nodes").map(node -> at(new ForeignBean(node)));
    }

    private static RedisURI at(ForeignBean server) {
        return RedisURI.create(requireNonNull(server.text("host")), server.number("port"));
    }
}
