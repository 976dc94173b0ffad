package consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.ShardingProxy;
import dev.ratelimit.fixtures.TlsFiles;
import dev.ratelimit.spring.Policies;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.util.ClassUtils;

/** The limiter uses the Redis that the application's Jedis or Redisson uses. */
class RedisClientsTest {

    private static final boolean BOOT_3 = SpringBootVersion.getVersion().startsWith("3");
    private static final boolean REDISSON = ClassUtils.isPresent("org.redisson.Redisson", null);

    @SpringBootApplication
    static class Shop {}

    @Test
    void connectionDetails() throws Exception {
        try (RedisProcess redis = RedisProcess.start("requirepass pw")) {
            assertSameRedis(details(redis.port(), "pw", null));

            assertThat(redis.admin().info("keyspace")).contains("db3:").doesNotContain("db0:");
        }
    }

    @Test
    void connectionDetailsWithCertificates(@TempDir Path folder) throws Exception {
        assumeFalse(REDISSON);
        TlsFiles files = TlsFiles.create(folder);
        int port = RedisProcess.freePort();
        SslBundle bundle = SslBundle.of(
                new PemSslStoreBundle(null, PemSslStoreDetails.forCertificate("file:" + files.certificate())));
        try (RedisProcess redis = files.startRedis(port)) {
            assertSameRedis(details(port, null, bundle));
        }
    }

    @Test
    void redissonsOwnSettings() {
        assumeTrue(REDISSON);
        try (RedisSentinels redis = new RedisSentinels()) {
            String password = "password: " + RedisSentinels.PASSWORD;
            assertSameRedis(shop().properties(Map.of("spring.redis.redisson.config", """
                    %s
                    sentinelServersConfig:
                      %s
                      masterName: %s
                      sentinelAddresses: ["%s"]
                      sentinelPassword: %s
                      checkSentinelsList: false
                      database: 2
                    """.formatted(
                            BOOT_3 ? "" : password,
                            BOOT_3 ? password : "",
                            RedisSentinels.MASTER,
                            redis.sentinel.url(),
                            RedisSentinels.SENTINEL_PASSWORD))));
        }
    }

    /** Each version of Lettuce has its own handshake, and a proxy closes the connection on what it does not know. */
    @Test
    void aProxyForTheLimiterAlone() throws Exception {
        try (RedisProcess own = RedisProcess.start();
                ShardingProxy proxy = new ShardingProxy(ShardingProxy.Kind.BY_FIRST_TAG);
                ConfigurableApplicationContext context = shop().run(
                                "--spring.data.redis.url=" + own.url(),
                                "--ratelimit.redis.url=redis://127.0.0.1:"
                                        + proxy.uri().getPort())) {
            assertCounts(context);
        }
    }

    private static void assertSameRedis(SpringApplicationBuilder shop) {
        try (ConfigurableApplicationContext context = shop.run()) {
            assertThat(context.getBean(RedisConnectionFactory.class).getClass().getSimpleName())
                    .startsWith(REDISSON ? "Redisson" : "Jedis");
            assertCounts(context);
            StringRedisTemplate applications = context.getBean(StringRedisTemplate.class);
            // Redisson reads from replicas.
            await().until(() -> !applications.keys("rl:*").isEmpty());
        }
    }

    private static void assertCounts(ConfigurableApplicationContext context) {
        assertThat(context.getBean(RateLimiter.class)
                        .tryAcquire(context.getBean(Policies.class).get("mail"), Caller.of("tenant", "acme"))
                        .usage("l")
                        .used())
                .hasValue(1);
    }

    private static SpringApplicationBuilder shop() {
        return new SpringApplicationBuilder(Shop.class)
                .web(WebApplicationType.NONE)
                .properties(
                        "spring.data.redis.client-type=jedis",
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + RedisProcess.shared().port(),
                        "ratelimit.redis.timeout=10s",
                        "ratelimit.policies.mail.limits.l=9/h");
    }

    /** By reflection, as the two Boots have the type in different packages. */
    @SuppressWarnings("unchecked")
    private static SpringApplicationBuilder details(int port, String password, SslBundle bundle) throws Exception {
        Class<Object> type = (Class<Object>) Class.forName(
                BOOT_3
                        ? "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails"
                        : "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails");
        Map<String, Object> getters = new HashMap<>(Map.of("getHost", "127.0.0.1", "getPort", port, "getDatabase", 3));
        getters.put("getPassword", password);
        getters.put("getSslBundle", bundle);
        getters.put("getStandalone", implement(Class.forName(type.getName() + "$Standalone"), getters));
        return shop().initializers((GenericApplicationContext context) ->
                context.registerBean("details", type, () -> implement(type, getters)));
    }

    private static Object implement(Class<?> type, Map<String, Object> getters) {
        Object identity = new Object();
        InvocationHandler handler = (proxy, method, arguments) -> method.getDeclaringClass() == Object.class
                ? method.invoke(identity, arguments)
                : getters.get(method.getName());
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
    }
}
